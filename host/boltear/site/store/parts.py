"""The parts of events, which carry the signatures. A faint event is logged only as its part."""

import math
from collections.abc import Collection
from itertools import starmap

from boltear.link import Clip, Identity, Part
from boltear.site.store.database import Store
from boltear.site.times import When

_KEY = "log = ? AND boot = ? AND start_ms = ?"
OF_EVENT = """p.log = events.log AND p.boot = events.boot
    AND p.start_ms BETWEEN events.start_ms AND max(events.start_ms, events.end_ms - 1)"""


def add_part(store: Store, log: int, who: Identity, part: Part) -> None:
    """One that was stored while it was open is completed."""
    gain_db = 0 if who.board == "emulator" else who.settings.get("gain_db", 0)
    heard = part.confidence, part.level_dbfs, gain_db, part.signs, "open" if part.seq is None else "new"
    store.execute(
        """INSERT INTO parts
        (log, boot, start_ms, end_ms, confidence, level_dbfs, gain_db, signs, state, faint)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (log, boot, start_ms) DO UPDATE
        SET (end_ms, confidence, level_dbfs, signs, state, faint) = (?4, ?5, ?6, ?8, ?9, ?10)
        WHERE state = 'open'""",
        (log, part.boot, part.start_ms, part.end_ms, *heard, part.is_faint),
    )


def new_parts(store: Store, log: int) -> list[Part]:
    query = """SELECT boot, start_ms, end_ms, confidence, level_dbfs, signs, faint
        FROM parts INDEXED BY new_parts WHERE log = ? AND state = 'new' ORDER BY boot, start_ms"""
    return [Part(0, *row) for row in store.execute(query, (log,))]


def parts_from_clips(store: Store, log: int) -> list[tuple[Part, int | None]]:
    """What each clip tells of its part, if the node had dropped that. With the part's event, if it has one.

    A sound's first and clearest clips are often its oldest records, and must still reach their finding.
    """
    if not store.execute("SELECT 1 FROM missing WHERE log = ? AND stream = 'parts'", (log,)).fetchone():
        return []
    orphans = """SELECT boot, part_ms, max(end_ms), content FROM clips WHERE log = ?1 AND (boot, part_ms) < (
            SELECT boot, start_ms FROM parts WHERE log = ?1 AND (boot, start_ms) >= (clips.boot, part_ms)
            ORDER BY boot, start_ms LIMIT 1
        ) GROUP BY boot, part_ms"""
    query = "SELECT seq, confidence FROM events WHERE log = ? AND boot = ? AND ? BETWEEN start_ms AND end_ms"
    found = []
    for clip in starmap(Clip, store.execute(orphans, (log,)).fetchall()):
        seq, confidence = store.execute(query, (log, clip.boot, clip.part_ms)).fetchone() or (None, 0)
        span = clip.boot, clip.part_ms, clip.end_ms
        found.append((Part(0, *span, confidence, None, clip.signs, seq is None), seq))
    return found


def last_part_utc(store: Store, log: int) -> float:
    """The earliest that the newest part which has been judged can have begun."""
    query = """SELECT earliest_utc FROM parts WHERE log = ? AND earliest_utc IS NOT NULL
        ORDER BY boot DESC, start_ms DESC LIMIT 1"""
    return (store.execute(query, (log,)).fetchone() or [-math.inf])[0]


def finding_of(store: Store, log: int, part: Part) -> int | None:
    """A part that raised an alarm while it was open stays in that alarm's finding."""
    row = store.execute(f"SELECT finding FROM parts WHERE {_KEY}", (log, part.boot, part.start_ms)).fetchone()
    return row and row[0]


def place_part(store: Store, log: int, part: Part, finding: int, model: str, when: When) -> None:
    store.execute(
        "UPDATE parts SET (finding, model, earliest_utc, latest_utc, faint) = (?, ?, ?, ?, ?), "
        f"state = CASE state WHEN 'open' THEN 'open' ELSE 'settled' END WHERE {_KEY}",
        (finding, model, *when, part.is_faint, log, part.boot, part.start_ms),
    )


def has_part(store: Store, log: int, boot: int, start_ms: int, end_ms: int) -> bool:
    query = "SELECT 1 FROM parts WHERE log = ? AND boot = ? AND start_ms BETWEEN ? AND ?"
    return bool(store.execute(query, (log, boot, start_ms, max(start_ms, end_ms - 1))).fetchone())


def place_events(store: Store, log: int, first_seq: int) -> None:
    store.execute(
        f"""UPDATE events SET (finding, level_dbfs) = (
            SELECT p.finding, p.level_dbfs FROM parts AS p WHERE {OF_EVENT}
            ORDER BY p.end_ms - p.start_ms DESC LIMIT 1
        ) WHERE log = ? AND seq >= ?""",
        (log, first_seq),
    )


def is_only_faint(store: Store, findings: Collection[int]) -> bool:
    query = f"SELECT 1 FROM parts WHERE finding IN ({', '.join(map(str, findings))}) AND NOT faint"
    return not store.execute(query).fetchone()


def loudest_node(store: Store, finding: int) -> str | None:
    """Its name, by each node's loudest part: a far node hears only the loud gusts, which lifts its mean."""
    query = """SELECT name FROM parts JOIN logs ON logs.id = log JOIN nodes ON nodes.id = node
        WHERE finding = ? AND level_dbfs IS NOT NULL ORDER BY level_dbfs - gain_db DESC LIMIT 1"""
    row = store.execute(query, (finding,)).fetchone()
    return row and row[0]
