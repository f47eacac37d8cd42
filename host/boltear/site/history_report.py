"""One page on a site's history, in which "no rattle heard" can be told from "not listening"."""

import math
import time
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial

from boltear.errors import BoltearError
from boltear.report import Plot, Report, Section, Table
from boltear.site.activity import Activity, node_activity
from boltear.site.findings import Finding, find_findings
from boltear.site.history_plots import draw_node, draw_trend
from boltear.site.store import DEFAULT_STORE, Store, StorePath, read_store
from boltear.site.store.alerts import Alert, find_alerts
from boltear.site.store.events import EVERYTHING, Filter, doubt_labels, find_events
from boltear.site.store.nodes import KnownNode, find_nodes, shared_names
from boltear.site.times import count_text, duration_text, moment_text, share_text

_ROWS = 10  # of a node's events, and of its alerts
_FINDING_ROWS = 25
_WELL_COVERED = 0.9
_SHORTEST_SPAN_S = 60
_STALE_S = 60  # a monitor stores each contact within half of it


def history_report(db: StorePath = DEFAULT_STORE, only: Filter = EVERYTHING) -> Report:
    """A timeline and a daily trend for each node that passes the filter, and every node's last contact."""
    now_utc = time.time()
    with read_store(db) as store:
        if doubt := doubt_labels(store, only):
            raise BoltearError(doubt)  # the page would say that it had listened for it
        nodes = find_nodes(store)
        chosen = [node_activity(store, node, only, now_utc) for node in find_nodes(store, only.nodes)]
        shared = shared_names((node.name, node.id) for node in nodes)
        warnings = [shared[name] for name in sorted({each.node.name for each in chosen} & set(shared))]
        nodes = [_told_apart(node, shared) for node in nodes]
        chosen = [replace(each, node=_told_apart(each.node, shared)) for each in chosen]
        alerts = find_alerts(store, only)
        until_utc = max((each.until_utc for each in chosen), default=now_utc)
        starts = [only.since_utc] if math.isfinite(only.since_utc) else [each.since_utc for each in chosen]
        span_utc = min([until_utc - _SHORTEST_SPAN_S, *starts]), until_utc
        sections = [_findings_section(found)] if (found := find_findings(store, only)) else []
        sections += [_node_section(store, each, alerts, only, span_utc) for each in chosen]
    scores = {
        "events": sum(len(each.events.length_s) for each in chosen),
        "alarms": sum(alert.kind == "alarm" for alert in alerts),
        "listened_s": sum(each.listened_s for each in chosen),
    }
    period = f"From {moment_text(span_utc[0])} to {moment_text(span_utc[1])}."
    verdict = [_headline(chosen, alerts, only), *_cautions(chosen, only), *warnings, period]
    return Report(
        "Site history", verdict, scores, [_nodes_section(nodes, chosen, alerts, now_utc), *sections]
    )


def _told_apart(node: KnownNode, shared: Container[str]) -> KnownNode:
    return replace(node, name=f"{node.name} [{node.id}]") if node.name in shared else node


def _headline(chosen: Sequence[Activity], alerts: Sequence[Alert], only: Filter) -> str:
    events = sum(len(each.events.length_s) for each in chosen)
    listened_s = sum(each.listened_s for each in chosen)
    if alarmed := [each.node.name for each in chosen if _alarms(each, alerts)]:
        count = count_text(sum(_alarms(each, alerts) for each in chosen), "alarm")
        return f"{count}, at {'; '.join(alarmed)}. {count_text(events, 'event')} in all."
    if events:
        return (
            f"{count_text(events, 'event')}, and no new alarm, in {duration_text(listened_s)} of listening."
        )
    if any(each.unlisted_s for each in chosen):
        return "Rattling was heard in or near this period, in events that have not ended or were lost."
    if any("storage" in each.node.faults for each in chosen):
        return "No event is stored, but a node with a storage fault may have heard some that it cannot save."
    if listened_s:
        return f"No {' or '.join(only.labels) or 'rattle'} heard in {duration_text(listened_s)} of listening."
    return "No listening is known in this period, so it says nothing about the joints."


def _cautions(chosen: Sequence[Activity], only: Filter) -> list[str]:
    """Each is a sentence that lists the nodes it is true of."""
    found: dict[str, list[str]] = {}
    for each in chosen:
        node = each.node
        for sentence, applies, detail in [
            (
                "Still rattling at the last contact",
                node.ongoing_s,
                f"for {duration_text(node.ongoing_s or 0)}",
            ),
            ("Gone quiet, and may not be listening", node.quiet, f"since {moment_text(node.contact_utc)}"),
            ("Faults at the last contact", node.faults, ", ".join(node.faults)),
            (
                f"Known to have listened for less than {share_text(_WELL_COVERED)} of the time",
                each.period_s and each.listened_share < _WELL_COVERED,
                share_text(each.listened_share),
            ),
            (
                "Nothing is known after the last contact",
                each.unvisited_s > _STALE_S and not node.quiet,
                f"the last {duration_text(each.unvisited_s)}",
            ),
            (
                "Counted only from the start of their records",
                each.since_utc > only.since_utc > -math.inf,
                moment_text(each.since_utc) if each.period_s else "after this period",
            ),
        ]:
            found.setdefault(sentence, []).extend([f"{node.name} ({detail})"] if applies else [])
    return [f"{sentence}: {'; '.join(names)}." for sentence, names in found.items() if names]


def _nodes_section(
    nodes: Sequence[KnownNode], chosen: Sequence[Activity], alerts: Sequence[Alert], now_utc: float
) -> Section:
    found = {each.node.id: each for each in chosen}
    rows = []
    for node in nodes:
        ago = duration_text(max(0, now_utc - node.contact_utc))
        row: list[object] = [
            node.name,
            moment_text(node.contact_utc),
            ago,
            (", ".join(node.faults) or node.state) + ", then QUIET" * node.quiet,
        ]
        if each := found.get(node.id):
            share = share_text(each.listened_share) if each.period_s else None
            row += [share, len(each.events.length_s), _alarms(each, alerts)]
        rows.append(row + [None] * (7 - len(row)))
    table = Table(["node", "last contact", "ago", "state then", "listened", "events", "alarms"], rows)
    caution = (
        "Time since a node's last contact counts as not listened until it is visited. A loose bolt on a "
        "still structure is silent, so no rattle heard does not show that a joint is tight."
    )
    return Section("Nodes", [table, caution])


def _findings_section(found: Sequence[Finding]) -> Section:
    """Those that wait for a person come first."""
    ranked = sorted(
        (each for each in found if not each.is_stray),
        key=lambda f: (not f.alarms or (bool(f.verdict) and not f.is_back), not f.alarms, -f.rattle_s),
    )
    rows = [
        [
            each.id,
            each.nodes[0] + f", and {len(each.nodes) - 1} more" * (len(each.nodes) > 1),
            moment_text(each.first.latest_utc)[:10],
            moment_text(each.last.latest_utc)[:10],
            duration_text(each.rattle_s),
            each.trend,
            each.alarms,
            f"BACK after {each.verdict}" if each.is_back else each.verdict,
            each.marks[-1].note or None if each.marks else None,
        ]
        for each in ranked[:_FINDING_ROWS]
    ]
    columns = ["finding", "loudest at", "first", "last", "rattling", "trend", "alarms", "verdict", "note"]
    more = f" {len(found) - len(rows):,} lesser ones are left out." * (len(found) > len(rows))
    advice = (
        f"Each is one sound, with its whole history.{more} `boltear events --clips DIR` writes their clips."
    )
    return Section("Findings", [Table(columns, rows), advice] if rows else [advice])


def _node_section(
    store: Store, each: Activity, alerts: Sequence[Alert], only: Filter, span_utc: tuple[float, float]
) -> Section:
    own = [alert for alert in alerts if alert.node_id == each.node.id]
    parts: list[str | Table | Plot] = [
        " ".join(_node_sentences(each)),
        Plot("Timeline, in UTC.", partial(draw_node, each, own, span_utc), (8, 2.9)),
        Plot(
            "Per day, in UTC. Hatching marks what cannot be put on one day.",
            partial(draw_trend, each, span_utc),
            (8, 2.2),
        ),
    ]
    if own:
        rows = [[str(alert.when).removeprefix("at "), alert.kind, alert.message] for alert in own[-_ROWS:]]
        parts.append(Table([_newest("alerts", len(own)), "kind", "message"], rows))
    if events := list(find_events(store, only, _ROWS, each.node.id)):
        lines = [
            [
                str(e.when).removeprefix("at "),
                e.label,
                duration_text(e.end_s - e.start_s) + " or more" * e.cut_short,
                e.confidence,
            ]
            for e in events
        ]
        parts.append(
            Table([_newest("events", len(each.events.length_s)), "label", "length", "confidence"], lines)
        )
    return Section(each.node.name, parts)


def _node_sentences(each: Activity) -> list[str]:
    events, period = each.events, duration_text(each.period_s)
    lines = [
        f"Listened for {duration_text(each.listened_s)} of {period} ({share_text(each.listened_share)})."
    ]
    if count := len(events.length_s):
        lines.append(f"{count_text(count, 'event')}, {duration_text(events.amount_s.sum())} in all.")
    if bounded := int((~events.is_known).sum()):
        lines.append(f"For {bounded:,} of them only bounds on the time are known.")
    if unlisted_s := each.unlisted_s:
        lines.append(
            f"{duration_text(unlisted_s)} of rattling is in events that had not ended, or were lost."
        )
    elif not count and each.listened_s and "storage" not in each.node.faults:
        lines.append("It found no event in that time.")
    if each.unvisited_s > _STALE_S:
        lines.append(f"Nothing is known of the last {duration_text(each.unvisited_s)}.")
    return [*lines, f"Hardware id {each.node.id}."]


def _alarms(each: Activity, alerts: Sequence[Alert]) -> int:
    return sum(alert.kind == "alarm" and alert.node_id == each.node.id for alert in alerts)


def _newest(noun: str, count: int) -> str:
    return f"the last {_ROWS} of {count:,} {noun}" if count > _ROWS else noun
