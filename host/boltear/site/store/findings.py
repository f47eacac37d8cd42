"""What each finding holds, and what people have said of it."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from boltear.errors import BoltearError
from boltear.findings.grouping import Judgement, Kind
from boltear.site.store.database import Store
from boltear.site.store.groups import NEWEST_MARK
from boltear.site.times import DAY_S, iso


class NoSuchFinding(BoltearError):
    """The store has none with that id."""


class Mark(NamedTuple):
    verdict: Judgement
    who: str
    note: str
    marked_utc: float

    def row(self) -> dict[str, str]:
        return {"verdict": self.verdict, "by": self.who, "note": self.note, "time": iso(self.marked_utc)}


class Day(NamedTuple):
    """One finding at one node on one day, in UTC. A part counts on the latest day that it may have begun."""

    finding: int
    node_id: str
    day: int  # since 1970
    events: int
    rattle_s: float
    earliest_utc: float  # the bounds on the first start
    latest_utc: float
    last_earliest_utc: float  # and on the last end
    last_latest_utc: float
    confidence: float  # the highest
    level_dbfs: float | None  # the highest
    loudness_db: float | None  # that, less the node's gain


class Notable(NamedTuple):
    id: int
    label: str
    kind: Kind
    node_ids: list[str]
    last_utc: float | None  # None if its only event has not ended
    mark: Mark | None  # the newest
    answered: int  # the place of the last alert that was in the store then, or 0


def present_id(store: Store, key: int) -> int:
    """The finding's own id, or that of the one that it turned out to be."""
    query = "SELECT coalesce(merged_into, id) FROM findings WHERE id = ?"
    if not (row := abs(key) < 2**63 and store.execute(query, (key,)).fetchone()):
        raise NoSuchFinding(f"The store has no finding {key}. `boltear findings` lists them.")
    return row[0]


def nodes_of(store: Store, key: int) -> list[str]:
    """The ids of those that have heard it."""
    return json.loads(store.execute("SELECT nodes FROM findings WHERE id = ?", (key,)).fetchone()[0])


def finding_kinds(store: Store, wanted: Collection[int]) -> dict[int, tuple[str, Kind]]:
    """Each one's label and kind. None wanted means all."""
    rows = store.execute(f"SELECT id, label, kind FROM findings WHERE {_among('id', wanted)}")
    return {key: (label, kind) for key, label, kind in rows}


def notable_findings(store: Store, alarmed: Collection[int]) -> Iterator[Notable]:
    """All but those that were heard once, and have no alarm and no mark."""
    last_unsigned = """SELECT max((
            SELECT latest_utc FROM events INDEXED BY events_by_log WHERE log = logs.id
            AND events.finding IS NULL AND events.label = findings.label ORDER BY ended_by_utc DESC LIMIT 1
        )) FROM logs WHERE node = json_extract(nodes, '$[0]')"""
    last_part = "SELECT max(latest_utc) FROM parts WHERE parts.finding = findings.id"
    query = f"""SELECT findings.id, label, kind, nodes,
            CASE kind WHEN 'unsigned' THEN ({last_unsigned}) ELSE ({last_part}) END,
            coalesce(answers, 0), verdict, who, note, marked_utc
        FROM findings {NEWEST_MARK} WHERE merged_into IS NULL AND findings.id IN (
            SELECT id FROM findings WHERE parts > 1 UNION SELECT id FROM findings WHERE kind = 'unsigned'
            UNION SELECT finding FROM marks UNION SELECT id FROM findings WHERE id IN ({_list(alarmed)}))"""
    for key, label, kind, nodes, last_utc, answered, *said in store.execute(query):
        mark = Mark(*said) if said[0] else None
        yield Notable(key, label, kind, json.loads(nodes), last_utc, mark, answered)


def finding_spans(store: Store, key: int, node_id: str, since_utc: float) -> Iterator[Sequence[float]]:
    """The bounds on the start of each of its parts, and the part's length twice: as time, and as sound."""
    query = """SELECT earliest_utc, latest_utc, length_ms / 1e3, length_ms / 1e3 FROM heard
        WHERE finding = ? AND node = ? AND latest_utc >= ?"""
    return store.execute(query, (key, node_id, since_utc - DAY_S))


def finding_days(store: Store, wanted: Collection[int]) -> Iterator[Day]:
    """None wanted means all."""
    query = f"""SELECT finding, node, CAST(latest_utc / {DAY_S} AS INTEGER) AS day, count(*),
        total(length_ms) / 1e3, min(earliest_utc), min(latest_utc), max(earliest_utc + length_ms / 1e3),
        max(latest_utc + length_ms / 1e3), max(confidence), max(level_dbfs), max(level_dbfs - gain_db)
        FROM heard WHERE {_among("finding", wanted)} GROUP BY 1, 3, 2 ORDER BY 1, 3, 2"""
    return map(Day._make, store.execute(query))


def faint_counts(store: Store, wanted: Collection[int]) -> dict[int, int]:
    """Of faint events, by finding. None wanted means all."""
    query = f"SELECT finding, count(*) FROM parts WHERE faint AND {_among('finding', wanted)} GROUP BY 1"
    return dict(map(tuple, store.execute(query)))


def newest_model(store: Store, key: int) -> str:
    """Its parts are asked first, because through the view SQLite would sort them all."""
    query = "SELECT model FROM {} WHERE finding = ? ORDER BY latest_utc DESC LIMIT 1"
    rows = (store.execute(query.format(source), (key,)).fetchone() for source in ("parts", "heard"))
    return next(filter(None, rows))[0]


def _among(column: str, wanted: Collection[int]) -> str:
    return f"{column} IN ({_list(wanted)})" if wanted else "1"


def _list(keys: Collection[int]) -> str:
    return ", ".join(map(str, keys))


def find_marks(store: Store) -> dict[int, list[Mark]]:
    """By finding, oldest first."""
    marks: dict[int, list[Mark]] = {}
    for key, *mark in store.execute("SELECT finding, verdict, who, note, marked_utc FROM marks ORDER BY id"):
        marks.setdefault(key, []).append(Mark(*mark))
    return marks


def add_mark(store: Store, key: int, mark: Mark) -> None:
    query = "INSERT INTO marks SELECT NULL, ?, ?, ?, ?, ?, coalesce(max(rowid), 0) FROM alerts"
    store.execute(query, (key, *mark))
    if mark.verdict != "loose":  # its episode is over, so the sound's return is a new alarm
        store.execute("DELETE FROM episodes WHERE finding = ?", (key,))


def heard_since_mark(store: Store) -> set[int]:
    """Of the findings that are marked fixed or test, whose episodes ended there."""
    return {key for (key,) in store.execute("SELECT finding FROM episodes")}
