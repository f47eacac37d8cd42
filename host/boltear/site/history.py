"""Ask a store what it holds."""

from collections.abc import Iterator
from itertools import chain, islice

from boltear.progress import SILENT, Progress
from boltear.site.store import DEFAULT_STORE, StorePath, read_store
from boltear.site.store.alerts import Alert, find_alerts
from boltear.site.store.events import (
    EVERYTHING,
    Filter,
    StoredEvent,
    doubt_labels,
    find_events,
    tally_faint,
)
from boltear.site.store.nodes import KnownNode, find_nodes, shared_names
from boltear.site.times import duration_text, moment_text


def stored_events(
    db: StorePath = DEFAULT_STORE,
    only: Filter = EVERYTHING,
    *,
    last: int | None = None,
    progress: Progress = SILENT,
) -> Iterator[StoredEvent]:
    """The events in the order in which they ended, or only the `last` ones."""
    events = _stream(db, only, last, progress)
    return chain(list(islice(events, 1)), events)  # a missing store is refused now, not at the first row


def _stream(db: StorePath, only: Filter, last: int | None, progress: Progress) -> Iterator[StoredEvent]:
    with read_store(db) as store:
        if doubt := doubt_labels(store, only):
            progress.note(doubt)
        nodes = find_nodes(store, only.nodes)
        for warning in shared_names((node.name, node.id) for node in nodes).values():
            progress.note(warning)
        for node in nodes:
            if node.was_rattling_before(only.until_utc):
                progress.note(
                    f"{node.name} was still hearing {node.label} at {moment_text(node.contact_utc)}, and had "
                    f"for {duration_text(node.ongoing_s or 0)}. That event is listed once it has ended."
                )
        has_faint = any(tally_faint(store, only, (), node.id).events for node in nodes)
        if has_faint and not any(find_events(store, only, 1)):
            progress.note(
                "There were only faint events, which are not listed. `boltear findings` counts them."
            )
        yield from find_events(store, only, last)


def stored_alerts(db: StorePath = DEFAULT_STORE, only: Filter = EVERYTHING) -> list[Alert]:
    """Alarms and health alerts, oldest first."""
    with read_store(db) as store:
        return find_alerts(store, only)


def known_nodes(db: StorePath = DEFAULT_STORE) -> list[KnownNode]:
    """Every node that the store has met, as it was at its last contact."""
    with read_store(db) as store:
        return find_nodes(store)
