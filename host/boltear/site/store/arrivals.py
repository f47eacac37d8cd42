"""Date the records that have come in since a store's last visit, and hand each over once."""

from dataclasses import dataclass
from typing import NamedTuple

from boltear.link import Note, Stream
from boltear.site.store.database import Store
from boltear.site.store.dating import Calendar
from boltear.site.store.events import StoredEvent, events_from
from boltear.site.times import When


class Missing(NamedTuple):
    """Sequence numbers that the node had dropped, or that were damaged, when this store came for them."""

    stream: Stream
    first: int
    last: int

    def __str__(self) -> str:
        name = "signatures" if self.stream == "parts" else self.stream
        return f"{name} {self.first}" + (f" to {self.last}" if self.last > self.first else "")


@dataclass(frozen=True)
class Arrivals:
    """Of one log."""

    log: int
    epoch: str
    events: list[StoredEvent]
    spans_ms: list[tuple[int, int, int]]  # each event's boot, start and end
    notes: list[tuple[Note, When]]
    missing: list[Missing]


def take_arrivals(store: Store, node_id: str, log: int) -> list[Arrivals]:
    """The present `log` comes last. An old one has news if a visit was cut off, and the node then wiped."""
    query = """SELECT DISTINCT log, epoch FROM cursors JOIN logs ON id = log
        WHERE node = ?1 AND (settled < stored OR log = ?2) ORDER BY log = ?2, log"""
    return [_take(store, *row) for row in store.execute(query, (node_id, log)).fetchall()]


def _take(store: Store, log: int, epoch: str) -> Arrivals:
    calendar = Calendar(store, log)
    first = dict(map(tuple, store.execute("SELECT stream, settled FROM cursors WHERE log = ?", (log,))))
    _date_summaries(store, log, calendar)
    spans_ms = _date_events(store, log, first["events"], calendar)
    events, notes = (
        events_from(store, log, first["events"]),
        _date_notes(store, log, first["notes"], calendar),
    )
    missing = [each for stream, seq in first.items() for each in missing_from(store, log, stream, seq)]
    store.execute("UPDATE cursors SET settled = stored WHERE log = ? AND settled < stored", (log,))
    return Arrivals(log, epoch, events, spans_ms, notes, missing)


def _date_summaries(store: Store, log: int, calendar: Calendar) -> None:
    query = "SELECT boot, start_ms FROM summaries INDEXED BY undated_summaries WHERE log = ? AND NOT dated"
    store.executemany(
        "UPDATE summaries SET earliest_utc = ?, latest_utc = ?, dated = 1 "
        "WHERE log = ? AND boot = ? AND start_ms = ?",
        [(*calendar.when(*start), log, *start) for start in store.execute(query, (log,))],
    )


def _date_events(store: Store, log: int, first: int, calendar: Calendar) -> list[tuple[int, int, int]]:
    query = "SELECT seq, boot, start_ms, end_ms FROM events WHERE log = ? AND seq >= ? ORDER BY seq"
    rows = store.execute(query, (log, first)).fetchall()
    store.executemany(
        "UPDATE events SET earliest_utc = ?1, latest_utc = ?2, ended_by_utc = ?2 + (end_ms - start_ms) / 1e3 "
        "WHERE log = ?3 AND seq = ?4",
        [(*calendar.when(boot, start_ms), log, seq) for seq, boot, start_ms, _ in rows],
    )
    return [row[1:] for row in rows]


def _date_notes(store: Store, log: int, first: int, calendar: Calendar) -> list[tuple[Note, When]]:
    query = "SELECT seq, boot, uptime_ms, kind, detail FROM notes WHERE log = ? AND seq >= ? ORDER BY seq"
    notes = [Note(*row) for row in store.execute(query, (log, first))]
    dated = [(note, calendar.when(note.boot, note.uptime_ms)) for note in notes]
    store.executemany(
        "UPDATE notes SET earliest_utc = ?, latest_utc = ? WHERE log = ? AND seq = ?",
        [(*when, log, note.seq) for note, when in dated],
    )
    return dated


def missing_from(store: Store, log: int, stream: Stream, seq: int) -> list[Missing]:
    query = "SELECT first, last FROM missing WHERE log = ? AND stream = ? AND first >= ? ORDER BY first"
    ranges: list[Missing] = []
    for first, last in store.execute(query, (log, stream, seq)):
        if ranges and ranges[-1].last == first - 1:
            first = ranges.pop().first
        ranges.append(Missing(stream, first, last))
    return ranges
