"""Put what a node says into the store, each record exactly once.

Records first get bounds that cannot be wrong: at any time up to now. Their real times may depend on
records that come later, so `boltear.site.store.arrivals` dates them once the whole log has been read.
"""

import json
import math
import time
from collections.abc import Iterable
from dataclasses import fields
from itertools import pairwise

from boltear.link import Event, Identity, Note, Page, Part, Status, Stream, Summary
from boltear.site.store.database import Store
from boltear.site.store.dating import Calendar
from boltear.site.store.parts import add_part

_SUMMARY_FIELDS = [field.name for field in fields(Summary) if field.name not in ("seq", "faults", "anchor")]


def add_contact(store: Store, status: Status, port: str) -> int:
    """Returns the number that the store has for the node's log."""
    who, anchor, ongoing_s = status.identity, status.anchor, status.ongoing_s
    store.execute(
        """INSERT INTO nodes (id, name, port, label, state, faults, ongoing_s, contact_utc)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE SET
        (name, port, label, state, faults, ongoing_s, contact_utc) = (?2, ?3, ?4, ?5, ?6, ?7, ?8)""",
        (who.id, who.name, port, who.label, status.state, json.dumps(status.faults), ongoing_s, anchor.utc_s),
    )
    store.execute("INSERT OR IGNORE INTO names VALUES (?, ?)", (who.name, who.id))
    _add_labels(store, {who.label})
    key = who.id, who.epoch
    store.execute(
        "INSERT OR IGNORE INTO logs (node, epoch, steady) VALUES (?, ?, ?)", (*key, who.board != "emulator")
    )
    log = store.execute("SELECT id FROM logs WHERE node = ? AND epoch = ?", key).fetchone()[0]
    store.executemany(
        "INSERT OR IGNORE INTO cursors (log, stream) VALUES (?, ?)", [(log, s) for s in status.held]
    )
    calendar = Calendar(store, log)
    calendar.add_anchor(anchor)
    calendar.extend_boot(anchor.boot, anchor.uptime_ms)
    _add_summary(store, log, status.summary)
    return log


def is_last_contact(store: Store, status: Status) -> bool:
    query = "SELECT 1 FROM nodes WHERE id = ? AND contact_utc = ?"
    return bool(store.execute(query, (status.identity.id, status.anchor.utc_s)).fetchone())


def cursors(store: Store, log: int) -> dict[Stream, int]:
    return dict(map(tuple, store.execute("SELECT stream, stored FROM cursors WHERE log = ?", (log,))))


def add_page(store: Store, log: int, who: Identity, page: Page) -> None:
    """The records and the cursor move together, so a pull can be killed at any point."""
    cursor, calendar = cursors(store, log)[page.stream], Calendar(store, log)
    records = {
        record.seq: record for record in page.records if record.seq is not None and record.seq >= cursor
    }
    for record in records.values():
        if isinstance(record, Event):
            _add_event(store, log, who.name, record)
        elif isinstance(record, Part):
            add_part(store, log, who, record)
        elif isinstance(record, Note):
            _add_note(store, log, record)
        else:
            _add_summary(store, log, record)
            if record.anchor:
                calendar.add_anchor(record.anchor)
        calendar.extend_boot(record.boot, record.uptime_ms if isinstance(record, Note) else record.end_ms)
    _add_labels(store, {record.label for record in page.records if isinstance(record, Event)})
    for before, after in pairwise([cursor - 1, *records, page.cursor]):
        if after > before + 1:
            store.execute(
                "INSERT INTO missing VALUES (?, ?, ?, ?)", (log, page.stream, before + 1, after - 1)
            )
    store.execute(
        "UPDATE cursors SET stored = max(stored, ?) WHERE log = ? AND stream = ?",
        (page.cursor, log, page.stream),
    )


def _add_labels(store: Store, labels: Iterable[str | None]) -> None:
    store.executemany("INSERT OR IGNORE INTO labels VALUES (?)", [(label,) for label in labels if label])


def _add_event(store: Store, log: int, name: str, event: Event) -> None:
    times = event.boot, event.start_ms, event.end_ms, event.start_s, event.end_s
    heard = event.label, event.confidence, event.model, event.cut_short
    row = log, event.seq, name, *times, *heard, -math.inf, time.time(), time.time(), None, None
    store.execute(f"INSERT INTO events VALUES ({', '.join('?' * len(row))})", row)


def _add_note(store: Store, log: int, note: Note) -> None:
    row = log, note.seq, note.boot, note.uptime_ms, note.kind, note.detail, -math.inf, time.time()
    store.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def _add_summary(store: Store, log: int, summary: Summary) -> None:
    """The longest form stays: after a power cut, the node logs less than it had told of while running."""
    values = [getattr(summary, name) for name in _SUMMARY_FIELDS] + [json.dumps(summary.faults)]
    columns = [*_SUMMARY_FIELDS, "faults"]
    store.execute(
        f"""INSERT INTO summaries (log, {", ".join(columns)}, earliest_utc, latest_utc)
        VALUES (?, {", ".join("?" * len(columns))}, ?, ?) ON CONFLICT (log, boot, start_ms) DO UPDATE
        SET {", ".join(f"{name} = excluded.{name}" for name in columns[2:])}
        WHERE excluded.end_ms >= end_ms""",
        (log, *values, -math.inf, time.time()),
    )
