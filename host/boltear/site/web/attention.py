"""What each node needs from a person, by the store and, if the node is being followed, its last answer."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from boltear.site.history_totals import DEAFNESS
from boltear.site.monitor import NodeView
from boltear.site.standing import Standing
from boltear.site.store import Store
from boltear.site.store.nodes import KnownNode, find_nodes
from boltear.site.store.retirements import retired_ids
from boltear.site.store.tallies import silent_ports
from boltear.site.times import iso

Level = Literal["urgent", "warning", "unknown", "ok"]
LEVELS: tuple[Level, ...] = get_args(Level)

_SERIOUS = "model", "storage"
_IDLE = {
    "no model": "it has no model",
    "input ended": "its input has ended",
    "recovering": "it keeps crashing",
}
_NOT_LISTENING = "quiet", "deaf", "idle", "unwatched", "visited"
_STALE_S = 180  # a monitor stores a contact every 30 s, and says by itself when a node is quiet
_SLOW_S = 10


class Reason(NamedTuple):
    level: Level
    kind: str
    text: str
    utc: float | None = None  # since when, or of the last alarm
    finding: int | None = None

    def row(self) -> dict[str, Any]:
        row = {"level": self.level, "kind": self.kind, "text": self.text}
        return row | {"time": self.utc and iso(self.utc), "finding": self.finding}


@dataclass(frozen=True)
class NodeState:
    """A node, or a port at which none has answered."""

    name: str
    port: str
    known: KnownNode | None
    view: NodeView | None
    reasons: list[Reason]  # the most pressing first
    is_retired: bool = False

    @property
    def level(self) -> Level:
        return self.reasons[0].level if self.reasons else "ok"

    @property
    def is_listening(self) -> bool:
        return not (self.is_retired or any(reason.kind in _NOT_LISTENING for reason in self.reasons))

    @property
    def is_away(self) -> bool:
        """It has gone quiet, or nothing follows it."""
        return any(
            each.kind in ("quiet", "unwatched", "visited") and each.level != "warning"
            for each in self.reasons
        )

    @property
    def contact_utc(self) -> float | None:
        if not self.known:
            return None
        return max(self.known.contact_utc, self.view.heard_utc if self.view else 0)

    def row(self) -> dict[str, Any]:
        known, view = self.known, self.view
        status = view and view.status
        ongoing_s = status and status.ongoing_s
        return {
            "id": known and known.id,
            "name": self.name,
            "port": self.port,
            "level": self.level,
            "reasons": [reason.row() for reason in self.reasons],
            "listening": self.is_listening,
            "retired": self.is_retired,
            "contact": self.contact_utc and iso(self.contact_utc),
            "answers": bool(status),
            "busy": view and view.busy,
            "level_dbfs": status and status.level_dbfs,
            "hears": {"label": status.identity.label, "seconds": ongoing_s} if status and ongoing_s else None,
        }


def find_states(
    store: Store, views: Sequence[NodeView], standings: Iterable[Standing], node_id: str | None = None
) -> list[NodeState]:
    """Those that need attention most come first."""
    by_node = _finding_reasons(standings)
    followed = {view.node_id: view for view in views}
    states, retired = [], retired_ids(store)
    for node in find_nodes(store):
        if node_id in (None, node.id):
            view = followed.get(node.id)
            health = () if node.id in retired else _health(node, view)
            reasons = sorted([*health, *by_node.get(node.id, ())], key=_pressing)
            states.append(NodeState(node.name, node.port, node, view, reasons, node.id in retired))
    if not node_id:
        waiting = {
            view.port: Reason("warning", "quiet", "No node has answered")
            for view in views
            if not view.node_id
        }
        silent = {
            port: Reason("urgent", "quiet", "No node has answered", since_utc)
            for port, since_utc in silent_ports(store).items()
            if port in waiting or not views  # otherwise nobody expects a node there any more
        }
        states += [NodeState(port, port, None, None, [reason]) for port, reason in (waiting | silent).items()]
    return sorted(
        states, key=lambda state: _pressing(state.reasons[0]) if state.reasons else (len(LEVELS), 0)
    )


def _pressing(reason: Reason) -> tuple[int, float]:
    """Within a level, what is wrong right now comes first, and then the newest."""
    return LEVELS.index(reason.level), -(reason.utc or math.inf)


def _finding_reasons(standings: Iterable[Standing]) -> dict[str, list[Reason]]:
    reasons: dict[str, list[Reason]] = {}
    for each in standings:
        verdict = each.mark and each.mark.verdict
        again = {"loose": ", known loose", "fixed": ", back after repair", "test": ", back after a test"}
        for node_id in each.node_ids:
            if alarm_utc := each.open_alarms.get(node_id):
                text = f"Alarm: {each.label}{again.get(verdict or '', '')}"
                reasons.setdefault(node_id, []).append(Reason("urgent", "alarm", text, alarm_utc, each.id))
            elif each.mark and each.is_loose:
                reason = Reason("warning", "loose", "Loose, not yet mended", each.mark.marked_utc, each.id)
                reasons.setdefault(node_id, []).append(reason)
    return reasons


def _health(node: KnownNode, view: NodeView | None) -> Iterable[Reason]:
    status = view and view.status
    state, faults = (status.state, status.faults) if status else (node.state, node.faults)
    if not status:
        heard_utc = view.heard_utc if view else node.contact_utc
        silent_s = time.time() - heard_utc
        if node.quiet or (view and view.quiet):
            yield Reason("urgent", "quiet", "Quiet: it does not answer", heard_utc)
        elif view:
            if silent_s > _SLOW_S and not view.busy:
                yield Reason("warning", "quiet", "No answer yet", heard_utc)
        elif not node.monitored:
            yield Reason("unknown", "visited", "Nothing known since its last visit", heard_utc)
        elif silent_s > _STALE_S:
            yield Reason("urgent", "unwatched", "Unwatched: nothing follows it", heard_utc)
    for fault in faults:
        if fault in DEAFNESS:
            yield Reason("urgent", "deaf", f"Deaf: {fault}")
        else:
            yield Reason("urgent" if fault in _SERIOUS else "warning", "fault", f"Fault: {fault}")
    if state in _IDLE:
        yield Reason("urgent", "idle", f"Not listening: {_IDLE[state]}")
