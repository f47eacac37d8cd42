"""What a node's hourly summaries say of its listening."""

from collections.abc import Iterator, Sequence

from boltear.site.store.database import Store

_OF_NODE = "FROM summaries WHERE log IN (SELECT id FROM logs WHERE node = ?)"


def summary_totals(store: Store, node_id: str) -> list[float]:
    """Seconds listened, idle, paused, dropped and deaf, and seconds switched on."""
    totals = "total(listened_s), total(idle_s), total(paused_s), total(dropped_s), total(deaf_s)"
    query = f"SELECT {totals}, total(end_ms - start_ms) / 1e3 {_OF_NODE}"
    return list(store.execute(query, (node_id,)).fetchone())


def summary_spans(store: Store, node_id: str) -> Iterator[Sequence[float]]:
    """The bounds on each summary's start, its length, and its seconds of listening and of rattling."""
    columns = "earliest_utc, latest_utc, (end_ms - start_ms) / 1e3, listened_s, target_s"
    return store.execute(f"SELECT {columns} {_OF_NODE}", (node_id,))


def first_listening_utc(store: Store, node_id: str) -> float | None:
    """The earliest known bound on when it began to listen, or to try with a dead microphone."""
    bound = "CASE WHEN earliest_utc > 0 THEN earliest_utc ELSE latest_utc END"
    return store.execute(
        f"SELECT min({bound}) {_OF_NODE} AND listened_s + deaf_s > 0", (node_id,)
    ).fetchone()[0]
