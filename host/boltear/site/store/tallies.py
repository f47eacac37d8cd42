"""Counts and newest rows of the alerts, which are quick however many the store holds."""

import math
from collections.abc import Collection
from typing import NamedTuple

from boltear.site.store.alerts import Alert, _read
from boltear.site.store.database import Store
from boltear.site.store.groups import merged_ids, unsigned_ids

_ALARMS = "SELECT rowid AS place, latest_utc FROM alerts INDEXED BY alarms WHERE kind = 'alarm'"
# An alarm of version 0.1 names no finding, and belongs to the unsigned one of its node and label.
_OF_FINDING = f"""FROM (
    {_ALARMS} AND finding IN (SELECT id FROM findings WHERE id = ?1 OR merged_into = ?1)
    UNION ALL {_ALARMS} AND finding IS NULL AND (json_array(node), json_extract(details, '$.label'))
        = (SELECT nodes, label FROM findings WHERE id = ?1 AND kind = 'unsigned'))"""


class Alarms(NamedTuple):
    """Those of one finding at one node."""

    finding: int
    node_id: str
    number: int
    first_utc: float
    last_utc: float
    last_place: int  # in the order in which alerts reached the store


def tally_alarms(
    store: Store, since_utc: float = -math.inf, until_utc: float = math.inf, wanted: Collection[int] = ()
) -> list[Alarms]:
    """Of those that may lie in the period. Findings that turned out to be one have a row each, and one id.

    With `wanted`, it may leave out other findings.
    """
    merged, unsigned = merged_ids(store), unsigned_ids(store)
    keys = ", ".join(map(str, [*wanted, *(gone for gone, kept in merged.items() if kept in wanted)]))
    select = """SELECT {0}, node, count(*), min(latest_utc), max(latest_utc), max(rowid)
        FROM alerts INDEXED BY alarms
        WHERE kind = 'alarm' AND finding {1} AND latest_utc >= ? AND earliest_utc < ? GROUP BY 1, 2"""
    named = store.execute(
        select.format("finding", f"IN ({keys})" if wanted else "NOT NULL"), (since_utc, until_utc)
    )
    older = store.execute(
        select.format("json_extract(details, '$.label')", "IS NULL"), (since_utc, until_utc)
    )
    return [Alarms(merged.get(key, key), *rest) for key, *rest in named] + [
        Alarms(unsigned[node, label], node, *rest)
        for label, node, *rest in older
        if (node, label) in unsigned
    ]


def tally_troubles(store: Store, since_utc: float, until_utc: float) -> dict[str, int]:
    """Faults, silences and losses of records, by node."""
    query = """SELECT node, count(*) FROM alerts INDEXED BY alerts_by_time WHERE latest_utc >= ?
        AND earliest_utc < ? AND kind IN ('fault', 'quiet', 'lost') GROUP BY node"""
    return dict(map(tuple, store.execute(query, (since_utc, until_utc))))


def lost_signatures(store: Store, since_utc: float, until_utc: float) -> set[str]:
    """The nodes that may have dropped some of the period's."""
    query = """SELECT node FROM alerts INDEXED BY alerts_by_time WHERE latest_utc >= ? AND earliest_utc < ?
        AND kind = 'lost' AND json_extract(details, '$.stream') = 'parts'"""
    return {node for (node,) in store.execute(query, (since_utc, until_utc))}


def newest_alerts(store: Store, most: int, node_id: str | None = None) -> list[Alert]:
    """Newest first."""
    query = f"SELECT * FROM alerts {'WHERE node = ?2' if node_id else ''} ORDER BY latest_utc DESC LIMIT ?1"
    return list(map(_read, store.execute(query, (most, node_id) if node_id else (most,))))


def newest_alarms(store: Store, most: int, finding: int) -> list[Alert]:
    """Newest first."""
    newest = f"SELECT place {_OF_FINDING} ORDER BY latest_utc DESC LIMIT ?2"
    query = f"SELECT * FROM alerts WHERE rowid IN ({newest}) ORDER BY latest_utc DESC"
    return list(map(_read, store.execute(query, (finding, most))))


def alarm_times(store: Store, finding: int, since_utc: float) -> list[float]:
    rows = store.execute(f"SELECT latest_utc {_OF_FINDING} WHERE latest_utc >= ?2", (finding, since_utc))
    return [utc for (utc,) in rows]


def alert_times(store: Store, node_id: str, since_utc: float) -> list[tuple[str, float]]:
    """Each one's kind and latest time."""
    query = "SELECT kind, latest_utc FROM alerts WHERE node = ? AND latest_utc >= ?"
    return list(map(tuple, store.execute(query, (node_id, since_utc))))


def silent_ports(store: Store) -> dict[str, float]:
    """Those at which no node has ever answered, and since when."""
    query = "SELECT subject, since_utc FROM silences WHERE subject NOT IN (SELECT id FROM nodes)"
    return dict(map(tuple, store.execute(query)))


def event_counts(store: Store) -> dict[str, int]:
    """By node, all that it has logged up to its last visit, with any that it dropped before that."""
    query = (
        "SELECT node, sum(stored) FROM cursors JOIN logs ON id = log WHERE stream = 'events' GROUP BY node"
    )
    return dict(map(tuple, store.execute(query)))


def news_count(store: Store) -> int:
    """It grows with every alert and every mark."""
    query = "SELECT (SELECT max(rowid) FROM alerts), (SELECT max(id) FROM marks)"
    return sum(filter(None, store.execute(query).fetchone()))
