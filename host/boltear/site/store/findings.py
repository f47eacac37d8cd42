"""What each finding holds, and what people have said of it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from boltear.errors import BoltearError
from boltear.findings.grouping import Judgement, Kind
from boltear.site.store.database import Store
from boltear.site.times import DAY_S


class Mark(NamedTuple):
    verdict: Judgement
    who: str
    note: str
    marked_utc: float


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


def present_id(store: Store, key: int) -> int:
    """The finding's own id, or that of the one that it turned out to be."""
    query = "SELECT coalesce(merged_into, id) FROM findings WHERE id = ?"
    if not (row := abs(key) < 2**63 and store.execute(query, (key,)).fetchone()):
        raise BoltearError(f"The store has no finding {key}. `boltear findings` lists them.")
    return row[0]


def finding_kinds(store: Store) -> dict[int, tuple[str, Kind]]:
    """Each one's label and kind."""
    rows = store.execute("SELECT id, label, kind FROM findings WHERE merged_into IS NULL")
    return {key: (label, kind) for key, label, kind in rows}


def finding_days(store: Store, wanted: Collection[int]) -> Iterator[Day]:
    """None wanted means all."""
    query = f"""SELECT finding, node, CAST(latest_utc / {DAY_S} AS INTEGER) AS day, count(*),
        total(length_ms) / 1e3, min(earliest_utc), min(latest_utc), max(earliest_utc + length_ms / 1e3),
        max(latest_utc + length_ms / 1e3), max(confidence), max(level_dbfs), max(level_dbfs - gain_db)
        FROM {_heard(wanted)} GROUP BY finding, day, node ORDER BY finding, day"""
    return map(Day._make, store.execute(query))


def newest_models(store: Store, wanted: Collection[int]) -> dict[int, str]:
    rows = store.execute(f"SELECT finding, model, max(latest_utc) FROM {_heard(wanted)} GROUP BY finding")
    return {key: model for key, model, _ in rows}


def _heard(wanted: Collection[int]) -> str:
    return f"heard WHERE finding IN ({', '.join(map(str, wanted))})" if wanted else "heard"


def find_marks(store: Store) -> dict[int, list[Mark]]:
    """By finding, oldest first."""
    marks: dict[int, list[Mark]] = {}
    for key, *mark in store.execute("SELECT finding, verdict, who, note, marked_utc FROM marks ORDER BY id"):
        marks.setdefault(key, []).append(Mark(*mark))
    return marks


def add_mark(store: Store, key: int, mark: Mark) -> None:
    store.execute("INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?)", (key, *mark))
    if mark.verdict != "loose":  # its episode is over, so the sound's return is a new alarm
        store.execute("DELETE FROM episodes WHERE finding = ?", (key,))


def heard_since_mark(store: Store) -> set[int]:
    """Of the findings that are marked fixed or test, whose episodes ended there."""
    return {key for (key,) in store.execute("SELECT finding FROM episodes")}
