"""What has been stored and judged, but not yet shown to anyone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from boltear.link import Stream
from boltear.site.store.arrivals import Missing, missing_from
from boltear.site.store.database import Store
from boltear.site.store.events import StoredEvent, events_from
from boltear.site.store.nodes import remember


@dataclass(frozen=True)
class Bookmark:
    """How far some news went. What is stored after it stays new."""

    alerts: Sequence[str]  # their ids
    cursors: Sequence[tuple[int, Stream, int]] = ()  # a log, a stream, and its next record
    visit: tuple[str, dict[str, Any]] | None = None  # a node's id, and where its next coverage starts


def unshown_records(
    store: Store, node_id: str
) -> tuple[list[StoredEvent], list[Missing], list[tuple[int, Stream, int]]]:
    """With the cursors for their bookmark. Call it in the transaction that took the node's arrivals."""
    query = """SELECT log, stream, shown, settled FROM cursors JOIN logs ON id = log
        WHERE node = ? AND shown < settled ORDER BY log, stream"""
    events, missing, cursors = [], [], []
    for log, stream, shown, settled in store.execute(query, (node_id,)):
        if stream == "events":
            events += events_from(store, log, shown)
        missing += missing_from(store, log, stream, shown)
        cursors.append((log, stream, settled))
    return events, missing, cursors


def unshown_power_cuts(store: Store, log: int) -> int:
    """And unplanned resets. Those before the node first listened cost nothing."""
    query = """SELECT count(*) FROM notes WHERE log = ?1 AND kind = 'boot' AND detail != 'restart'
        AND seq >= (SELECT shown FROM cursors WHERE log = ?1 AND stream = 'notes')
        AND boot > (SELECT min(boot) FROM summaries WHERE log = ?1 AND listened_s > 0)"""
    return store.execute(query, (log,)).fetchone()[0]


def mark_shown(store: Store, bookmark: Bookmark) -> None:
    store.executemany("UPDATE alerts SET shown = 1 WHERE id = ?", zip(bookmark.alerts))
    store.executemany(
        "UPDATE cursors SET shown = max(shown, ?3) WHERE log = ?1 AND stream = ?2", bookmark.cursors
    )
    if bookmark.visit:
        remember(store, "last_visit", *bookmark.visit)
