"""The nodes that the store has met, and what it remembers of each from one visit to the next."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from boltear.errors import BoltearError
from boltear.site.store.database import Store

# The JSON columns that carry state between visits, and their tables.
Memo = Literal["visit_faults", "last_visit", "faults_told"]
_TABLES = {"visit_faults": "nodes", "last_visit": "nodes", "faults_told": "logs"}


@dataclass(frozen=True)
class KnownNode:
    """A node as it was at its last contact with this store."""

    id: str
    name: str
    port: str
    label: str | None
    state: str
    faults: tuple[str, ...]
    ongoing_s: float | None  # how long an event that had not ended had lasted
    contact_utc: float
    monitored: bool
    quiet: bool = False  # a monitor has found it silent since then

    def was_rattling_before(self, utc: float) -> bool:
        """In an event that still went on at its last contact."""
        return bool(self.ongoing_s and self.contact_utc - self.ongoing_s < utc)


def find_nodes(store: Store, wanted: Sequence[str] = ()) -> list[KnownNode]:
    """Those that have, or had, one of the wanted names or ids. None means all."""
    rows = store.execute(
        "SELECT id, name, port, label, state, faults, ongoing_s, contact_utc, monitored, "
        "id IN (SELECT subject FROM silences) AS quiet FROM nodes ORDER BY name, id"
    )
    nodes = [KnownNode(**{**row, "faults": tuple(json.loads(row["faults"]))}) for row in rows]
    if not wanted:
        return nodes
    names = [(node.id, node.id) for node in nodes] + store.execute("SELECT name, node FROM names").fetchall()
    # A misspelt name must not read as a calm joint.
    for unknown in set(wanted) - {name for name, _ in names}:
        known = ", ".join(node.name for node in nodes) or "none yet"
        raise BoltearError(f"The store has no node called {unknown!r}. Its nodes are: {known}.")
    chosen = {node for name, node in names if name in wanted}
    return [node for node in nodes if node.id in chosen]


def shared_names(nodes: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From each node's name and id: a warning for every name that several have."""
    ids: dict[str, list[str]] = {}
    for name, node_id in sorted(nodes):
        ids.setdefault(name, []).append(node_id)
    return {
        name: f"{len(own)} nodes are called {name}: hardware ids {', '.join(own)}. Unless one has replaced "
        "the other, rename one with `boltear flash --name`."
        for name, own in ids.items()
        if len(own) > 1
    }


def recall(store: Store, memo: Memo, owner: str | int) -> Any:
    """`owner` is a node's id or a log's number."""
    query = f"SELECT {memo} FROM {_TABLES[memo]} WHERE id = ?"
    return json.loads(store.execute(query, (owner,)).fetchone()[0] or "null")


def remember(store: Store, memo: Memo, owner: str | int, value: object) -> None:
    store.execute(f"UPDATE {_TABLES[memo]} SET {memo} = ? WHERE id = ?", (json.dumps(value), owner))


def mark_monitored(store: Store, node_id: str) -> None:
    store.execute("UPDATE nodes SET monitored = 1 WHERE id = ? AND NOT monitored", (node_id,))


def open_silence(store: Store, subject: str, since_utc: float) -> bool:
    """Returns whether it is a new one. `subject` is a node's id, or a port that never had a node."""
    return bool(store.execute("INSERT OR IGNORE INTO silences VALUES (?, ?)", (subject, since_utc)).rowcount)


def close_silence(store: Store, node_id: str, port: str) -> float | None:
    """Returns when it began, if there was one."""
    rows = "FROM silences WHERE subject IN (?, ?)"
    since_utc = store.execute(f"SELECT min(since_utc) {rows}", (node_id, port)).fetchone()[0]
    store.execute(f"DELETE {rows}", (node_id, port))
    return since_utc
