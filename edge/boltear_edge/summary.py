"""The running summary: where each millisecond of the hour went, and what was wrong."""

from boltear_core import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boltear_edge.log import Log
    from boltear_edge.uptime import Uptime

_LENGTH_S = 3600


class Summary:
    """Its counts start again each hour, so they stay small integers."""

    def __init__(self, log: "Log", uptime: "Uptime") -> None:
        self.faults = 0  # present now, one bit a kind
        self.anchor = 0, 0  # uptime_ms, utc_ms
        self._log = log
        self._uptime = uptime
        self._begin()

    def raise_fault(self, kind: int, detail: str = "", lasting: bool = True) -> None:
        """A fault that comes and goes is noted once a summary, so that it cannot flood the log."""
        bit = 1 << kind
        if not self._faults_seen & bit:
            self._log.note(self._uptime.ms(), kind, detail)
        self._faults_seen |= bit
        if lasting:
            self.faults |= bit

    def clear_fault(self, kind: int) -> None:
        self.faults &= ~(1 << kind)

    def is_due(self) -> bool:
        return self._uptime.seconds >= self._due_s

    def close(self) -> None:
        self._log.add(records.SUMMARIES, self.record())
        self._begin()

    def record(self) -> bytes:
        span = self._log.boot, self._start_ms, self._uptime.ms() - self._start_ms
        spent = self.listened_hops, self.idle_ms, self.paused_ms, self.dropped_ms, self.deaf_ms
        heard = self.target_hops, self.events, self.level_sum // max(self.levels, 1), self.clipped
        return records.pack(records.SUMMARY, span + spent + heard + (self._faults_seen,) + self.anchor)

    def _begin(self) -> None:
        self._start_ms = self._uptime.ms()
        self._due_s = self._uptime.seconds + _LENGTH_S
        self._faults_seen = self.faults
        self.listened_hops = self.idle_ms = self.paused_ms = self.dropped_ms = self.deaf_ms = 0
        self.target_hops = self.events = self.level_sum = self.levels = self.clipped = 0
