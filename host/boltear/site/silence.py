"""A node that has gone quiet is an alert of its own, raised once however often the monitor restarts."""

from boltear.link import Status
from boltear.site.alerts import Alert, keep
from boltear.site.store import Store, gateway_id
from boltear.site.times import When, duration_text, moment_text


def begin_silence(
    store: Store, name: str, node_id: str | None, since_utc: float, now_utc: float
) -> list[Alert]:
    """Without a `node_id`, `name` is a port at which no node has ever answered."""
    if not store.execute(
        "INSERT OR IGNORE INTO silences VALUES (?, ?)", (node_id or name, since_utc)
    ).rowcount:
        return []
    message = f"no answer since {moment_text(since_utc)}: it may not be listening"
    key = f"{node_id or gateway_id(store) + ':' + name}:quiet:{since_utc:.3f}"
    return [keep(store, Alert(key, "quiet", name, node_id, When.at(now_utc), message))]


def end_silence(store: Store, status: Status, port: str) -> list[Alert]:
    who, now_utc = status.identity, status.anchor.utc_s
    rows, subjects = "FROM silences WHERE subject IN (?, ?)", (who.id, port)
    since_utc = store.execute(f"SELECT min(since_utc) {rows}", subjects).fetchone()[0]
    if since_utc is None:
        return []
    store.execute(f"DELETE {rows}", subjects)
    message = f"answers again after {duration_text(max(0, now_utc - since_utc))}"
    key = f"{who.id}:recovered:{since_utc:.3f}"
    return [
        keep(store, Alert(key, "recovered", who.name, who.id, When.at(now_utc), message, {"fault": "quiet"}))
    ]
