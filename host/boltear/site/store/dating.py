"""Turn a node's boot and uptime into UTC, or into bounds where no host saw that boot."""

import math

from boltear.link import Anchor
from boltear.site.store.database import Store
from boltear.site.times import When

_DRIFT = 200e-6  # the most that a board's crystal gains or loses; 30e-6 is usual
_SLACK_S = 2  # the link's delay, and the difference between two hosts' clocks
_ANCHOR_INTERVAL_MS = 3_600_000

_ANCHORS = "SELECT boot, uptime_ms, read_utc FROM anchors WHERE log = ? AND (boot, uptime_ms)"
_BEFORE = f"{_ANCHORS} <= (?, ?) ORDER BY boot DESC, uptime_ms DESC LIMIT 1"
_AFTER = f"{_ANCHORS} >= (?, ?) ORDER BY boot, uptime_ms LIMIT 1"


class Calendar:
    """One log's anchors and boots. Use it within one transaction."""

    def __init__(self, store: Store, log: int) -> None:
        self._store = store
        self._log = log
        self.is_steady = bool(store.execute("SELECT steady FROM logs WHERE id = ?", (log,)).fetchone()[0])

    def add_anchor(self, anchor: Anchor) -> None:
        """One an hour is enough, while they agree."""
        last = self._anchor(_BEFORE, anchor.boot, anchor.uptime_ms)
        recent = last and last.boot == anchor.boot and anchor.uptime_ms - last.uptime_ms < _ANCHOR_INTERVAL_MS
        if not (last and recent and _agree(last, anchor)):
            row = self._log, anchor.boot, anchor.uptime_ms, anchor.utc_s
            self._store.execute("INSERT OR IGNORE INTO anchors VALUES (?, ?, ?, ?)", row)

    def extend_boot(self, boot: int, uptime_ms: int) -> None:
        """The boot is now known to have lasted this long."""
        self._store.execute(
            "INSERT INTO boots VALUES (?1, ?2, ?3) ON CONFLICT (log, boot) "
            "DO UPDATE SET length_ms = ?3 WHERE length_ms < ?3",
            (self._log, boot, uptime_ms),
        )

    def when(self, boot: int, uptime_ms: int) -> When:
        before, after = self._anchor(_BEFORE, boot, uptime_ms), self._anchor(_AFTER, boot, uptime_ms)
        own = [anchor for anchor in (before, after) if anchor and anchor.boot == boot]
        if not own:
            return self._bounds(boot, uptime_ms, before, after)
        first, last = own[0], own[-1]
        forward, backward = _project(first, uptime_ms), _project(last, uptime_ms)
        if first == last or not self.is_steady:
            return When.at(backward)
        if _agree(first, last):  # the difference is the crystal's drift, which grows evenly
            part = (uptime_ms - first.uptime_ms) / (last.uptime_ms - first.uptime_ms)
            return When.at(forward + part * (backward - forward))
        # One of two hosts had its clock wrong, and nothing says which.
        slack_s = _tolerance_s((last.uptime_ms - first.uptime_ms) / 1000)
        return When(min(forward, backward) - slack_s, max(forward, backward) + slack_s)

    def age_s(self, now: Anchor) -> float:
        """The least time for which this log can have existed."""
        first = self._anchor(_AFTER, 0, 0)
        running_s = self._running_s((0, 0), (now.boot, now.uptime_ms))
        if not first or first.boot == now.boot:
            return running_s
        return max(
            running_s, now.utc_s - first.utc_s + self._running_s((0, 0), (first.boot, first.uptime_ms))
        )

    def _bounds(self, boot: int, uptime_ms: int, before: Anchor | None, after: Anchor | None) -> When:
        """The time for which the node was off may lie all before the moment, or all after it."""
        moment = boot, uptime_ms
        earliest, latest = self._began_after_utc(), self._contact_utc()
        if before:
            running_s = self._running_s((before.boot, before.uptime_ms), moment)
            earliest = before.utc_s + running_s - _tolerance_s(running_s)
        if after:
            running_s = self._running_s(moment, (after.boot, after.uptime_ms))
            latest = after.utc_s - running_s + _tolerance_s(running_s)
        if earliest < latest:
            return When(earliest, latest)
        # A host's clock was wrong, or an emulator ran ahead: span all that was said.
        readings = [earliest, latest, *(anchor.utc_s for anchor in (before, after) if anchor)]
        return When(min(readings) - _SLACK_S, max(readings) + _SLACK_S)

    def _running_s(self, start: tuple[int, int], end: tuple[int, int]) -> float:
        """How long the node is known to have been on, from one (boot, uptime_ms) to another."""
        query = "SELECT total(length_ms) FROM boots WHERE log = ? AND boot >= ? AND boot < ?"
        whole_ms = self._store.execute(query, (self._log, start[0], end[0])).fetchone()[0]
        return (whole_ms - start[1] + end[1]) / 1000

    def _began_after_utc(self) -> float:
        """A wiped node's log is younger than the last sight of its old one."""
        query = """
            SELECT max(read_utc) FROM anchors WHERE log IN
                (SELECT id FROM logs WHERE id < ?1 AND node = (SELECT node FROM logs WHERE id = ?1))"""
        return self._store.execute(query, (self._log,)).fetchone()[0] or -math.inf

    def _contact_utc(self) -> float:
        query = "SELECT contact_utc FROM nodes JOIN logs ON node = nodes.id WHERE logs.id = ?"
        return self._store.execute(query, (self._log,)).fetchone()[0]

    def _anchor(self, query: str, boot: int, uptime_ms: int) -> Anchor | None:
        row = self._store.execute(query, (self._log, boot, uptime_ms)).fetchone()
        return row and Anchor(*row)


def _project(anchor: Anchor, uptime_ms: int) -> float:
    return anchor.utc_s + (uptime_ms - anchor.uptime_ms) / 1000


def _tolerance_s(running_s: float) -> float:
    return _SLACK_S + _DRIFT * running_s


def _agree(first: Anchor, second: Anchor) -> bool:
    apart_s = (second.uptime_ms - first.uptime_ms) / 1000
    return abs(second.utc_s - _project(first, second.uptime_ms)) <= _tolerance_s(apart_s)
