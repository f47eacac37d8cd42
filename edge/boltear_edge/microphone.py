"""The board's microphone, with a count of the samples that its driver drops without saying so."""

from boltear_core.features import zeros
from boltear_core.framing import HOP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.board import Board

BURST_HOPS = 4  # read between two looks at the clock and the port
HOP_TENTHS = 128  # of a millisecond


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
