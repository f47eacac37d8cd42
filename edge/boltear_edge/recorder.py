"""Sound for `boltear record`: the same 16-bit samples that the detector would hear."""

import sys

from boltear_core.features import zeros
from boltear_core.framing import FRAME, HOP, METER_WORDS, take_hop
from boltear_edge.microphone import BURST_HOPS, HOP_TENTHS
from boltear_edge.uptime import Uptime

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import micropython, ptr32
else:
    import micropython
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.board import Board
    from boltear_edge.microphone import Microphone

_MOST_AHEAD = 3  # blocks, of 51 ms and 2 KB each


@micropython.viper
def _pack_hop(block: ptr32, history: ptr32, place: int):
    """Put the newest hop of `history` at hop `place` of `block`, two samples a word."""
    hop = int(HOP)
    for pair in range(hop >> 1):
        index = hop + 2 * pair
        block[place * (hop >> 1) + pair] = (history[index] & 0xFFFF) | (history[index + 1] << 16)


class Recorder:
    """Each request takes the next block. While the host is late, a few more wait outside the driver."""

    state = "recording"

    def __init__(self, board: "Board", microphone: "Microphone") -> None:
        self.number = -1  # of the block that is held, in case it is asked for again
        self._held = 0, b""
        self._ahead: list[tuple[int, bytes]] = []
        self._lost_ms = 0
        self._board, self._microphone = board, microphone
        self._history: Any = zeros(FRAME)
        self._meter: Any = zeros(METER_WORDS)
        self._block: Any = zeros(BURST_HOPS * HOP // 2)
        self._convert(0)  # numba loads a kernel at its first call, which would lose sound later
        microphone.start()
        self._uptime = Uptime(board)

    def block(self, number: int) -> "tuple[int, bytes]":
        """The milliseconds lost since the start, and the samples."""
        if number > self.number:
            self.number, self._held = number, (0, b"")  # its memory is free for the next
            self._held = self._ahead.pop(0) if self._ahead else self._read()
        return self._held

    def read_ahead(self) -> None:
        """Only a block that is already waiting, so that no request is held up."""
        if self._board.buffer_ms and len(self._ahead) < _MOST_AHEAD:
            self._lost_ms += self._microphone.overflow_ms(self._uptime.advance(), 0)
            if self._microphone.behind_tenths >= (BURST_HOPS + 1) * HOP_TENTHS:
                self._ahead.append(self._read())

    def _convert(self, place: int) -> None:
        take_hop(self._history, self._microphone.words, self._meter, self._board.shift)
        _pack_hop(self._block, self._history, place)

    def _read(self) -> "tuple[int, bytes]":
        samples = 0
        for place in range(BURST_HOPS):
            count = self._board.read_hop(self._microphone.words)
            self._convert(place)
            samples += count
            if count < HOP:
                break
        if not self._board.sound_ended:
            self._lost_ms += self._microphone.overflow_ms(self._uptime.advance(), samples // HOP)
        block = bytes(self._block)
        return self._lost_ms, block if 2 * samples == len(block) else block[: 2 * samples]
