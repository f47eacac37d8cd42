"""The board's microphone, with a count of the samples that its driver drops without saying so."""

from boltear_core.features import zeros
from boltear_core.framing import HOP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.board import Board

BURST_HOPS = 4  # read between two looks at the clock and the port
HOP_TENTHS = 128  # of a millisecond

# How well it hears, from worst to best. An ESP32's driver reports a buffer that it cannot get as ENOMEM.
NO_MEMORY, FAILING, SILENT, LIVE = range(4)
_ENOMEM = 12
_CHECK_HOPS = 20


class Microphone:
    def __init__(self, board: "Board") -> None:
        self.words: Any = zeros(HOP)
        self.running = False
        self.behind_tenths = 0  # of a millisecond: the sound that waits in the driver's buffer
        self._board = board

    def start(self) -> None:
        self._board.start_microphone()
        self.running = True

    def stop(self) -> int:
        """Returns the milliseconds of sound that go unread."""
        if not self.running:
            return 0
        # Even when nothing waits, a hop is on its way in.
        unread = max(self.behind_tenths, HOP_TENTHS // 2) if self._board.buffer_ms else 0
        self.running, self.behind_tenths = False, 0
        self._board.stop_microphone()
        return unread // 10

    def check(self) -> "tuple[int, str]":
        """Listen for a moment, from and back to a stop. Returns how well it hears, and what is wrong."""
        board, words = self._board, self.words
        try:
            self.start()
            for _ in range(_CHECK_HOPS):
                if board.sound_waits:  # what is read here would be missed
                    return LIVE, ""
                if board.read_hop(words) == HOP and (max(words) - min(words)) >> board.shift:
                    return LIVE, ""
            return SILENT, "the microphone gives no sound with these settings"
        except Exception as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", 0) == _ENOMEM:
                return NO_MEMORY, "the model leaves no memory for the microphone"
            return FAILING, "the microphone fails (%s)" % error
        finally:
            self.stop()

    def overflow_ms(self, elapsed_ms: int, hops: int) -> int:
        """The sound lost while `hops` were read: what arrived by the clock, and did not fit the buffer."""
        buffer_ms = self._board.buffer_ms
        if not buffer_ms:
            return 0 if hops else elapsed_ms
        # One tenth a burst is forgiven, 0.2%, because the microphone has a clock of its own.
        behind = max(self.behind_tenths + 10 * elapsed_ms - HOP_TENTHS * hops - hops // BURST_HOPS, 0)
        lost_ms = max(behind // 10 - buffer_ms, 0)
        self.behind_tenths = behind - 10 * lost_ms
        return lost_ms
