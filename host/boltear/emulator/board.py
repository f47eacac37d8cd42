"""The emulator's side of the board seam."""

import time
from array import array
from collections.abc import Iterator

import numpy as np

from boltear.emulator.endpoints import Endpoint
from boltear.errors import BoltearError
from boltear.sound.frames import to_words
from boltear_core.framing import HOP, RATE_HZ
from boltear_edge.board import Board
from boltear_edge.storage import Storage
from boltear_edge.uptime import TICKS_MASK


class EmulatedBoard(Board):
    """Its microphone plays `sound` as it is, whatever the gain, and waits whenever the node is busy."""

    kind = "emulator"
    chunk_bytes = 2048
    sound_waits = True

    def __init__(
        self,
        hardware_id: str,
        storage: Storage,
        endpoint: Endpoint,
        sound: Iterator[np.ndarray] | None,
        fast: bool,
    ) -> None:
        self.hardware_id = hardware_id
        self.storage = storage
        self.input_error: BoltearError | None = None
        self.sound_ended = sound is None
        self._endpoint = endpoint
        self._sound = sound or iter(())
        self._words = np.empty(0, np.int32)
        self._skipped_s = self._due_s = 0.0
        self._set_pace(fast and not self.sound_ended)

    def start_microphone(self) -> None:
        self._due_s = self._now_s()

    def stop_microphone(self) -> None:
        pass

    def read_hop(self, words: "array[int]") -> int:
        """The sound's last hop may be short."""
        while len(self._words) < HOP and (block := self._next_block()) is not None:
            self._words = np.concatenate([self._words, to_words(block)])
        hop, self._words = self._words[:HOP], self._words[HOP:]
        memoryview(words)[: len(hop)] = hop.data.cast("B").cast("i") if len(hop) else array("i")
        self._due_s += len(hop) / RATE_HZ
        wait_s = max(self._due_s - self._now_s(), 0)
        if self.runs_ahead:
            self._skipped_s += wait_s  # the node's clock keeps step with its sound
        else:
            time.sleep(wait_s)
        if len(hop) < HOP:
            self.sound_ended = True
            self._set_pace(False)
        return len(hop)

    def read_port(self, buffer: bytearray) -> int:
        data = self._endpoint.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def write_port(self, data: bytes) -> None:
        self._endpoint.write(data)

    def wait_for_port(self, timeout_ms: int) -> None:
        self._endpoint.wait(timeout_ms / 1000)

    def ticks_ms(self) -> int:
        return int(self._now_s() * 1000) & TICKS_MASK

    def ticks_us(self) -> int:
        return time.perf_counter_ns() // 1000 & TICKS_MASK

    def _now_s(self) -> float:
        return time.monotonic() + self._skipped_s

    def _set_pace(self, fast: bool) -> None:
        self.runs_ahead = fast
        # Writing costs no sound here, but at full speed it would be most of the work.
        self.write_interval_s = Board.write_interval_s if fast else 1

    def _next_block(self) -> np.ndarray | None:
        try:
            return next(self._sound, None)
        except BoltearError as error:
            self.input_error = error
            return None
