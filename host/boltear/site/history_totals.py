"""Add up each node's listening, rattling and alarms over a period, and rank the towers that they are on."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from boltear.site.standing import Standing
from boltear.site.store import Store
from boltear.site.store.events import Filter, Heard, labels_heard, tally_events, tally_faint
from boltear.site.store.nodes import KnownNode
from boltear.site.store.retirements import retired_ids
from boltear.site.store.summaries import began_utc, listening_in, summaries_span
from boltear.site.store.tallies import Alarms, lost_signatures, tally_troubles

WELL_COVERED = 0.9
DEAFNESS = "microphone dead", "microphone stuck"


@dataclass(frozen=True)
class NodeTotals:
    node: KnownNode
    since_utc: float  # the period's, or when the node began listening if that is later
    until_utc: float
    listened_s: float
    events: int
    rattle_s: float  # without the sound of findings that were marked harmless or test
    unlisted_s: float  # rattling in or near the period that no stored event accounts for
    alarms: int
    troubles: int  # faults, silences and losses of records
    faint: Heard  # the events that `events` leaves out
    may_lack_faint: bool  # it dropped signatures, which may have been faint events of this period

    @property
    def period_s(self) -> float:
        return max(0, self.until_utc - self.since_utc)

    @property
    def listened_share(self) -> float | None:
        return min(1, self.listened_s / self.period_s) if self.period_s else None

    @property
    def is_patchy(self) -> bool:
        return self.listened_share is not None and self.listened_share < WELL_COVERED

    @property
    def is_latest(self) -> bool:
        """The period holds or follows its last contact, so what was known of it then bears on the period."""
        return self.node.contact_utc <= self.until_utc

    @property
    def is_rattling(self) -> bool:
        return self.node.was_rattling_before(self.until_utc)

    @property
    def ends_deaf(self) -> bool:
        return self.is_latest and (self.node.quiet or any(fault in DEAFNESS for fault in self.node.faults))

    @property
    def unvisited_s(self) -> float:
        return max(0, self.until_utc - max(self.node.contact_utc, self.since_utc))


@dataclass(frozen=True)
class Tower:
    name: str
    rank: int  # the lower, the more it needs attention
    level: str  # urgent, warning, ok or plain
    status: str
    nodes: list[NodeTotals]  # the one with the most rattling first


def find_totals(
    store: Store,
    nodes: Iterable[KnownNode],
    only: Filter,
    now_utc: float,
    alarms: Iterable[Alarms],
    dismissed: Collection[int],
) -> list[NodeTotals]:
    heard, alarm_counts = tally_events(store, only, dismissed), Counter[str]()
    troubles = tally_troubles(store, only.since_utc, only.until_utc)
    lossy = lost_signatures(store, only.since_utc, only.until_utc)
    for tally in alarms:
        alarm_counts[tally.node_id] += tally.number
    totals, retired = [], retired_ids(store)
    for node in nodes:
        if node.id in retired:  # its time ends with its last contact, and what ailed it then is over
            node, end_utc = replace(node, faults=(), ongoing_s=None), node.contact_utc
        else:
            end_utc = max(now_utc, node.contact_utc)
        if end_utc < only.since_utc and node.id in retired:
            continue
        own, until_utc = heard.get(node.id, Heard()), min(only.until_utc, end_utc)
        listened_s, target_s = listening_in(store, node.id, only.since_utc, only.until_utc)
        faint = tally_faint(store, only, dismissed, node.id)
        totals.append(
            NodeTotals(
                node,
                max(only.since_utc, min(began_utc(store, node.id) or node.contact_utc, until_utc)),
                until_utc,
                listened_s,
                own.events,
                own.rattle_s + faint.rattle_s,
                _unlisted_s(store, node, only, target_s, own.seconds),
                alarm_counts[node.id],
                troubles.get(node.id, 0),
                faint,
                listened_s > 0 and node.id in lossy,
            )
        )
    return totals


def _unlisted_s(store: Store, node: KnownNode, only: Filter, target_s: float, listed_s: float) -> float:
    """Compare the summaries that touch the period with the events in those summaries."""

    def excess_s(listed_s: float) -> float:
        unlisted_s = target_s - listed_s
        return unlisted_s if unlisted_s >= 1 + 0.02 * listed_s else 0  # the two are not rounded alike

    # Summaries know no labels or former names, so they serve only a filter that hides no event for those.
    if (
        not excess_s(listed_s)
        or only.findings
        or not only.is_whole(node)
        or (only.labels and not {node.label, *labels_heard(store, node.id)} <= set(only.labels))
    ):
        return 0
    hours = Filter((), (), *summaries_span(store, node.id, only.since_utc, only.until_utc))
    return excess_s(tally_events(store, hours, node_id=node.id).get(node.id, Heard()).seconds)


def rank_towers(totals: Sequence[NodeTotals], findings: Sequence[Standing]) -> list[Tower]:
    """A node named `T4/leg A` is on tower T4. `findings` are those that bear on the period."""
    states: dict[str, set[str]] = {}
    for finding in findings:
        for node_id in finding.open_alarms or finding.node_ids:
            states.setdefault(node_id, set()).add(outcome_of(finding))
        if finding.is_loose:
            for node_id in finding.node_ids:
                states.setdefault(node_id, set()).add("loose")
    towers = []
    for name, group in groupby(sorted(totals, key=_tower_name), _tower_name):
        nodes = sorted(group, key=lambda each: -each.rattle_s)
        own = {state for each in nodes for state in states.get(each.node.id, ())}
        statuses = {
            ("urgent", "Loose, not yet mended"): "loose" in own,
            ("urgent", "Alarm awaits a verdict"): "alarm" in own,
            ("urgent", "Quiet or deaf"): any(each.ends_deaf for each in nodes),
            ("warning", "Heard again after repair"): "back" in own,
            ("warning", "Gaps in listening"): any(each.is_patchy for each in nodes),
            ("ok", "Mended"): "fixed" in own,
            ("plain", "Some rattling"): any(
                each.rattle_s > each.faint.rattle_s or each.unlisted_s for each in nodes
            ),
            ("plain", "Faint rattling"): any(each.faint.rattle_s or each.is_rattling for each in nodes),
            ("plain", "Records were lost"): any(each.may_lack_faint for each in nodes),
            ("ok", "Only harmless sound"): any(each.events or each.faint.events for each in nodes),
            ("ok", "No rattle heard"): any(each.listened_s for each in nodes),
            ("plain", "Not yet listening"): True,
        }
        rank, status = next((n, status) for n, (status, applies) in enumerate(statuses.items()) if applies)
        towers.append(Tower(name if len(nodes) > 1 else nodes[0].node.name, rank, *status, nodes))
    return sorted(towers, key=lambda tower: (tower.rank, -tower.nodes[0].rattle_s))


def outcome_of(finding: Standing) -> str:
    """Its state, or `back` for a repair that has been heard again without raising an alarm yet."""
    return "back" if finding.state == "fixed" and finding.is_back else finding.state


def told_apart(node: KnownNode, shared_names: Collection[str]) -> KnownNode:
    return replace(node, name=f"{node.name} [{node.id}]") if node.name in shared_names else node


def _tower_name(each: NodeTotals) -> str:
    return each.node.name.partition("/")[0].strip() or each.node.name
