"""Time since the boot, from a tick counter that wraps around."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boltear_edge.board import Board

TICKS_MASK = 0x3FFFFFFF


class Uptime:
    """Seconds and milliseconds are kept apart, so that both stay small integers, which are not allocated."""

    def __init__(self, board: "Board") -> None:
        self.seconds = 0
        self._ms = 0
        self._ticks_ms = board.ticks_ms
        self._ticks = board.ticks_ms()

    def advance(self) -> int:
        """Move on to now, and return the milliseconds that have passed. Call it at least every 12 days."""
        ticks = self._ticks_ms()
        elapsed_ms = (ticks - self._ticks) & TICKS_MASK
        self._ticks = ticks
        ms = self._ms + elapsed_ms
        self.seconds += ms // 1000
        self._ms = ms % 1000
        return elapsed_ms

    def ms(self) -> int:
        """As of the last `advance`."""
        return 1000 * self.seconds + self._ms
