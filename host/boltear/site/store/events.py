"""Find stored events."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from operator import add
from typing import Any, NamedTuple, Self

from boltear.errors import BoltearError
from boltear.site.store.database import Store
from boltear.site.store.findings import present_id
from boltear.site.store.groups import merged_ids, unsigned_ids
from boltear.site.store.nodes import KnownNode, find_nodes
from boltear.site.store.parts import OF_EVENT
from boltear.site.times import DAY_S, When, duration_text, read_time

_PART_S = "(end_ms - start_ms) / 1e3"


class StoredEvent(NamedTuple):
    node: str  # its name when the event was stored
    seq: int
    when: When  # its start
    start_s: float  # in the sound heard since the boot began listening, as `detect` counts
    end_s: float
    label: str
    confidence: float
    cut_short: bool  # by a power cut, crash, update or recording: the sound may have gone on
    node_id: str
    epoch: str  # with node_id and seq, the event's key
    boot: int
    model: str
    finding: int | None = None  # None until the visit that stored it has ended
    level_dbfs: float | None = None  # None if it came without a signature

    @property
    def message(self) -> str:
        length = duration_text(self.end_s - self.start_s) + ", cut short" * self.cut_short
        finding = f", finding {self.finding}" if self.finding else ""
        return f"{self.label}, {length}, confidence {self.confidence:.2f}{finding}"

    def row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"node": self.node, "seq": self.seq, **self.when.fields()}
        row.update(zip(self._fields[3:], self[3:], strict=True))
        return row

    def __str__(self) -> str:
        return f"event: {self.node}, {self.when}: {self.message}"


class Heard(NamedTuple):
    events: int = 0
    seconds: float = 0
    dismissed_s: float = 0  # of those seconds

    @property
    def rattle_s(self) -> float:
        return max(0, self.seconds - self.dismissed_s)


@dataclass(frozen=True)
class Filter:
    """An event passes if any of it may lie in the period."""

    nodes: tuple[str, ...] = ()  # names or ids; none means all
    labels: tuple[str, ...] = ()
    since_utc: float = -math.inf
    until_utc: float = math.inf
    findings: tuple[int, ...] = ()

    @classmethod
    def of(
        cls,
        node: str | Sequence[str] = (),
        label: str | Sequence[str] = (),
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        finding: int | Sequence[int] = (),
    ) -> Self:
        """Times are dates, ISO 8601 times (UTC unless they say otherwise) or ages such as "7d"."""
        since_utc = -math.inf if since is None else read_time(since)
        until_utc = math.inf if until is None else read_time(until, end_of_day=True)
        if since_utc >= until_utc:
            raise BoltearError(f"--since {since} is not before --until {until}. Swap them.")
        nodes, labels = ((names,) if isinstance(names, str) else tuple(names) for names in (node, label))
        return cls(
            nodes, labels, since_utc, until_utc, (finding,) if isinstance(finding, int) else tuple(finding)
        )

    def is_whole(self, node: KnownNode) -> bool:
        """A node's id or present name gives all its events, and a former name those stored under it."""
        return not self.nodes or bool({node.id, node.name} & set(self.nodes))


EVERYTHING = Filter()


def find_events(
    store: Store, only: Filter, last: int | None = None, node_id: str | None = None
) -> Iterator[StoredEvent]:
    condition, values = _condition(store, only, node_id)
    sources = _sources("events_by_log" if node_id else "events_by_time", condition)
    if only.nodes and last is None and (only.since_utc, only.until_utc) == (-math.inf, math.inf):
        sources = _sources(None, condition)[:1]  # a node's events lie together
    values = [only.until_utc + DAY_S, *values]
    order = "ended_by_utc, log, seq" if last is None else "ended_by_utc DESC, log DESC, seq DESC"
    parts = [_select(store, f"{source} ORDER BY {order}", values) for source in sources]
    return chain(*parts) if last is None else reversed(list(islice(chain(*reversed(parts)), last)))


def _sources(index: str | None, condition: str) -> list[str]:
    """An event that ends over a day after the period can lie in it only if it is long or has wide bounds.

    Each source's first value is that moment.
    """
    way, wide = f"INDEXED BY {index}" if index else "NOT INDEXED", f"ended_by_utc - earliest_utc > {DAY_S}"
    return [
        f"events {way} WHERE ended_by_utc < ? AND {condition}",
        f"events INDEXED BY wide_events WHERE ended_by_utc >= ? AND {wide} AND {condition}",
    ]


def events_from(store: Store, log: int, seq: int) -> list[StoredEvent]:
    return list(_select(store, "events WHERE log = ? AND seq >= ? ORDER BY seq", (log, seq)))


def _select(store: Store, source: str, values: Sequence[Any]) -> Iterator[StoredEvent]:
    logs = {log: (node, epoch) for log, node, epoch in store.execute("SELECT id, node, epoch FROM logs")}
    merged, unsigned = merged_ids(store), unsigned_ids(store)
    columns = (
        "log, name, seq, earliest_utc, latest_utc, start_s, end_s, label, confidence, cut_short, boot, "
        "model, finding, level_dbfs"
    )
    for log, name, seq, earliest, latest, *heard, cut, boot, model, finding, level in store.execute(
        f"SELECT {columns} FROM {source}", values
    ):
        finding = merged.get(finding, finding) or unsigned.get((logs[log][0], heard[2]))
        yield StoredEvent._make(
            (name, seq, When(earliest, latest), *heard, bool(cut), *logs[log], boot, model, finding, level)
        )


def _condition(store: Store, only: Filter, node_id: str | None = None) -> tuple[str, list[Any]]:
    """The filter as SQL on the events table."""
    terms = ["ended_by_utc >= ?", "earliest_utc < ?"]
    values: list[Any] = [only.since_utc, only.until_utc]
    if only.nodes:
        nodes = find_nodes(store, only.nodes)
        present = [node.id for node in nodes if only.is_whole(node)]
        terms.append(_of_nodes(store, [node.id for node in nodes]))
        terms.append(f"({_of_nodes(store, present)} OR name IN ({_marks(only.nodes)}))")
        values += only.nodes
    if node_id:
        terms.append(_of_nodes(store, [node_id]))
    if only.labels:
        terms.append(f"label IN ({_marks(only.labels)})")
        values += only.labels
    if only.findings:
        wanted = {present_id(store, key) for key in only.findings}
        ids = ", ".join(map(str, wanted))
        choices = [f"EXISTS (SELECT 1 FROM parts AS p WHERE {OF_EVENT} AND p.finding IN ({ids}))"]
        for (node, label), key in unsigned_ids(store).items():
            if key in wanted:
                choices.append(f"finding IS NULL AND label = ? AND {_of_nodes(store, [node])}")
                values.append(label)
        terms.append(f"({' OR '.join(choices)})")
    return " AND ".join(terms), values


def doubt_labels(store: Store, only: Filter) -> str | None:
    """What to say if the filter names a label that no node has listened for."""
    known = {label for (label,) in store.execute("SELECT label FROM labels")}
    for unknown in set(only.labels) - known:
        return (
            f"No node listens for {unknown!r}. The store's labels are: {', '.join(sorted(known)) or 'none'}."
        )
    return None


def event_spans(store: Store, only: Filter, node_id: str) -> Iterator[Sequence[float]]:
    """The bounds on each event's start, its length, its seconds of sound, and its finding or 0."""
    condition, values = _condition(store, only, node_id)
    columns = "earliest_utc, latest_utc, ended_by_utc - latest_utc, end_s - start_s, coalesce(finding, 0)"
    for source in _sources("events_by_log", condition):
        yield from store.execute(f"SELECT {columns} FROM {source}", [only.until_utc + DAY_S, *values])


def tally_events(
    store: Store, only: Filter, dismissed: Collection[int] = (), node_id: str | None = None
) -> dict[str, Heard]:
    """By node. Those that heard nothing are left out."""
    condition, values = _condition(store, only, node_id)
    nodes: dict[int, str] = dict(map(tuple, store.execute("SELECT id, node FROM logs")))
    columns = f"log, {_totals('end_s - start_s', dismissed)}"
    heard: dict[str, Heard] = {}
    for source in _sources("events_by_log", f"log IN (SELECT id FROM logs) AND {condition}"):
        query = f"SELECT {columns} FROM {source} GROUP BY log"
        for log, *more in store.execute(query, [only.until_utc + DAY_S, *values]):
            heard[nodes[log]] = Heard(*map(add, heard.get(nodes[log], Heard()), more))
    return heard


def faint_spans(store: Store, only: Filter, node_id: str) -> Iterator[Sequence[float]]:
    """As `event_spans`, for faint events."""
    source, values = _faint_source(store, only, node_id)
    columns = f"earliest_utc, latest_utc, {_PART_S}, {_PART_S}, finding"
    return store.execute(f"SELECT {columns} FROM {source}", values)


def tally_faint(store: Store, only: Filter, dismissed: Collection[int], node_id: str) -> Heard:
    source, values = _faint_source(store, only, node_id)
    return Heard(*store.execute(f"SELECT {_totals(_PART_S, dismissed)} FROM {source}", values).fetchone())


def _totals(length_s: str, dismissed: Collection[int]) -> str:
    """The fields of `Heard`."""
    keys = ", ".join(map(str, dismissed))
    return f"count(*), total({length_s}), total({length_s}) FILTER (WHERE finding IN ({keys}))"


def _faint_source(store: Store, only: Filter, node_id: str) -> tuple[str, list[Any]]:
    """They are stored under no name, so any that a node has had finds them all."""
    source = f"""parts INDEXED BY faint_parts WHERE faint AND {_of_nodes(store, [node_id])}
        AND latest_utc + {_PART_S} >= ? AND earliest_utc < ?"""
    if only.findings:
        source += f" AND finding IN ({', '.join(str(present_id(store, key)) for key in only.findings)})"
    if only.labels:
        source += f" AND +finding IN (SELECT id FROM findings WHERE label IN ({_marks(only.labels)}))"
    return source, [only.since_utc, only.until_utc, *only.labels]


def labels_heard(store: Store, node_id: str) -> set[str]:
    rows = store.execute(f"SELECT DISTINCT label FROM events WHERE {_of_nodes(store, [node_id])}")
    return {label for (label,) in rows}


def _of_nodes(store: Store, ids: Sequence[str]) -> str:
    logs = store.execute(f"SELECT id FROM logs WHERE node IN ({_marks(ids)})", ids)
    return f"log IN ({', '.join(str(log) for (log,) in logs)})"


def _marks(values: Sequence[str]) -> str:
    return ", ".join("?" * len(values))
