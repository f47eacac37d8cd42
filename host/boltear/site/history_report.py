"""A report on a site for a month or any other period, with the period before beside it."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from boltear.errors import BoltearError
from boltear.outputs import REPORT, replacing
from boltear.report import Report
from boltear.site.activity import node_activity
from boltear.site.history_page import framed_page, whole_page
from boltear.site.history_totals import NodeTotals, Tower, find_totals, outcome_of, rank_towers, told_apart
from boltear.site.history_verdict import cautions, headline
from boltear.site.standing import Standing, dismissed_ids, find_standings
from boltear.site.store import DEFAULT_STORE, Store, StorePath, read_store
from boltear.site.store.events import EVERYTHING, Filter, doubt_labels
from boltear.site.store.findings import present_id
from boltear.site.store.nodes import find_nodes, shared_names
from boltear.site.store.tallies import Alarms, tally_alarms
from boltear.site.times import iso, local_text, midnights, month_of, month_span, site_zone
from boltear.site.wind import CLASS_EDGES_M_S, Wind, find_wind

_CHARTED_TOWERS = 6
_MOST_BARS = 120
_SHORTEST_SPAN_S = 60
_STATES = "alarm", "loose", "back", "fixed", "harmless", "test"  # in the order of the outcomes' table


@dataclass(frozen=True)
class SiteReport(Report):
    content: dict[str, Any] = field(default_factory=dict)  # all that its page shows, as JSON values

    def save(self, path: str | PathLike[str]) -> None:
        page = whole_page(self.content).encode(errors="replace")
        with replacing(Path(path), REPORT) as file:
            file.write(page)

    def _repr_html_(self) -> str:
        return framed_page(self.content)


def history_report(
    db: StorePath = DEFAULT_STORE, only: Filter = EVERYTHING, *, timezone: str | None = None
) -> SiteReport:
    """The report on the filter's period and nodes. Its times are in `timezone`, or else this computer's."""
    with read_store(db) as store:
        return _Writer(store, only, site_zone(timezone)).report()


def monthly_report(
    db: StorePath = DEFAULT_STORE, month: str | None = None, *, timezone: str | None = None
) -> SiteReport:
    """The report on a month, such as "2027-03", in local time. By default, the last that has ended."""
    zone = site_zone(timezone)
    month = month or month_of(month_span(month_of(time.time(), zone), zone)[0] - 1, zone)
    since_utc, until_utc = month_span(month, zone)
    if since_utc > time.time():
        raise BoltearError(f"{month} has not begun. Choose an earlier month.")
    with read_store(db) as store:
        return _Writer(store, Filter((), (), since_utc, until_utc), zone).report()


class _Writer:
    def __init__(self, store: Store, only: Filter, zone: tzinfo) -> None:
        if doubt := doubt_labels(store, only):
            raise BoltearError(doubt)  # the page would say that it had listened for it
        self._store, self._only, self._zone, self._now_utc = store, only, zone, time.time()
        chosen = find_nodes(store, only.nodes)
        shared = shared_names((node.name, node.id) for node in find_nodes(store))
        self._warnings = [shared[name] for name in sorted({node.name for node in chosen} & set(shared))]
        self._nodes = {node.id: told_apart(node, shared) for node in chosen}
        self._standings = find_standings(store)
        self._dismissed = dismissed_ids(store, self._standings.values())
        self._wanted = {present_id(store, key) for key in only.findings}

    def report(self) -> SiteReport:
        only, alarms = self._only, self._alarms(self._only)
        totals = self._totals(only, alarms)
        until_utc = max([min(only.until_utc, self._now_utc), *(each.until_utc for each in totals)])
        starts = [only.since_utc] if math.isfinite(only.since_utc) else [each.since_utc for each in totals]
        span = replace(only, since_utc=min([until_utc - _SHORTEST_SPAN_S, *starts]), until_utc=until_utc)
        name, earlier, earlier_name = self._periods(until_utc)
        before = {e.node.id: e for e in self._totals(earlier, self._alarms(earlier))} if earlier else {}
        towers = rank_towers(totals, self._bearing(alarms, until_utc))
        totals = [each for tower in towers for each in tower.nodes]
        first, last = (local_text(utc, self._zone) for utc in (span.since_utc, until_utc))
        verdict = [
            headline(totals, only),
            *cautions(totals, only, self._zone),
            *self._warnings,
            f"From {first} to {last} ({self._zone}).",
        ]
        content = {
            "title": f"Site report: {name}" if name else "Site report",
            "name": name or "This period",
            "name_before": earlier_name,
            "since": iso(span.since_utc),
            "until": iso(until_utc),
            "unfinished": math.isfinite(only.until_utc) and until_utc < only.until_utc,
            "written": iso(self._now_utc),
            "timezone": str(self._zone),
            "verdict": verdict,
            "site": {"now": _added(totals, sum), "before": _added(before.values(), sum)},
            "towers": [_tower_row(tower, before) for tower in towers],
            "alarms": self._outcomes(alarms),
            **self._trends(towers, span, earlier),
        }
        scores = {
            "events": sum(each.events for each in totals),
            "alarms": sum(each.alarms for each in totals),
            "listened_s": sum(each.listened_s for each in totals),
        }
        return SiteReport(content["title"], verdict, scores, (), content)

    def _periods(self, until_utc: float) -> tuple[str | None, Filter | None, str | None]:
        """This one's name if it is a month, and the one before with its name."""
        only = self._only
        if not math.isfinite(only.since_utc):
            return None, None, None
        for zone in self._zone, UTC:  # a filter's dates are in UTC
            if 1e9 < only.since_utc < until_utc:
                start, end = month_span(month_of(only.since_utc, zone), zone)
                if start == only.since_utc and abs(end - only.until_utc) < 1:
                    earlier_utc = month_span(month_of(start - 1, zone), zone)[0]
                    name, earlier = (f"{datetime.fromtimestamp(t, zone):%B %Y}" for t in (start, earlier_utc))
                    return name, replace(only, since_utc=earlier_utc, until_utc=start), earlier
        earlier_utc = only.since_utc - max(until_utc - only.since_utc, _SHORTEST_SPAN_S)
        return None, replace(only, since_utc=earlier_utc, until_utc=only.since_utc), "The period before"

    def _totals(self, only: Filter, alarms: list[Alarms]) -> list[NodeTotals]:
        return find_totals(self._store, self._nodes.values(), only, self._now_utc, alarms, self._dismissed)

    def _alarms(self, only: Filter) -> list[Alarms]:
        tallies = tally_alarms(self._store, only.since_utc, only.until_utc)
        return [t for t in tallies if t.node_id in self._nodes and self._passes(self._standings[t.finding])]

    def _passes(self, finding: Standing) -> bool:
        labels, wanted = self._only.labels or [finding.label], self._wanted or [finding.id]
        return finding.label in labels and finding.id in wanted

    def _bearing(self, alarms: list[Alarms], until_utc: float) -> list[Standing]:
        """The findings that alarmed in the period, or did earlier and still await a verdict or a repair."""
        alarmed = {tally.finding for tally in alarms}
        return [
            each
            for each in filter(self._passes, self._standings.values())
            for began in [[t.first_utc for t in each.alarms] + ([each.mark.marked_utc] if each.mark else [])]
            if each.id in alarmed or (each.state in ("alarm", "loose") and min(began) < until_utc)
        ]

    def _outcomes(self, alarms: list[Alarms]) -> list[dict[str, Any]]:
        rows = []
        for key, group in groupby(sorted(alarms), lambda tally: tally.finding):
            own, finding = list(group), self._standings[key]
            rows.append(
                {
                    "finding": key,
                    "nodes": list(dict.fromkeys(self._nodes[tally.node_id].name for tally in own)),
                    "alarms": sum(tally.number for tally in own),
                    "first": iso(min(tally.first_utc for tally in own)),
                    "last": iso(max(tally.last_utc for tally in own)),
                    "state": outcome_of(finding),
                    "mark": finding.mark and finding.mark.row(),
                }
            )
        return sorted(rows, key=lambda row: (_STATES.index(row["state"]), row["first"]))

    def _trends(self, towers: list[Tower], span: Filter, earlier: Filter | None) -> dict[str, Any]:
        """Of the node with the most rattling, on each of the first towers that had any."""
        days = midnights(span.since_utc, span.until_utc, self._zone)
        step = math.ceil((len(days) - 1) / _MOST_BARS)
        edges = np.array([*days[:-1:step], days[-1]])
        within = edges.clip(span.since_utc, span.until_utc)
        periods = [span, earlier] if earlier else [span]
        winds = [find_wind(self._store, each.since_utc, each.until_utc) for each in periods]
        charted = [tower.nodes[0].node for tower in towers if tower.nodes[0].rattle_s][:_CHARTED_TOWERS]
        trends = []
        for node in charted:
            only = replace(self._only, until_utc=span.until_utc)
            activity = node_activity(self._store, node.id, periods[-1].since_utc, self._dismissed, only)
            by_wind = [wind.rattling_by_class(activity) for wind in winds]
            trends.append(
                {
                    "node": node.name,
                    "rattle_s": activity.rattling.per_bin(within).round(1).tolist(),
                    "listened_s": activity.listening.per_bin(within).round().tolist(),
                    "rattle_s_per_hour": by_wind[0],
                    "rattle_s_per_hour_before": by_wind[1] if earlier else None,
                }
            )
        return {
            "edges": list(map(iso, edges.tolist())),
            "days_per_step": step,
            "steps_s": np.diff(within).clip(1).round().tolist(),  # the first and last may be cut short
            "wind": _wind_row(winds[0], within),
            "trends": trends,
        }


def _wind_row(wind: Wind, edges_utc: np.ndarray) -> dict[str, Any] | None:
    if not (share := float(np.isfinite(wind.speeds_m_s).mean())):
        return None
    return {"known_share": share, "highest_m_s": wind.highest(edges_utc), "class_edges_m_s": CLASS_EDGES_M_S}


def _tower_row(tower: Tower, before: dict[str, NodeTotals]) -> dict[str, Any]:
    nodes = [
        {"id": each.node.id, "name": each.node.name, "contact": iso(each.node.contact_utc)}
        | _figures([each], before)
        for each in tower.nodes
    ]
    figures = _figures(tower.nodes, before)
    return {"name": tower.name, "status": tower.status, "level": tower.level, **figures, "nodes": nodes}


def _figures(totals: Sequence[NodeTotals], before: dict[str, NodeTotals]) -> dict[str, Any]:
    """A tower's nodes may all hear one sound, so its rattling is that of the node that heard the most."""
    earlier = [before[each.node.id] for each in totals if each.node.id in before]
    return {"now": _added(totals, max), "before": _added(earlier, max)}


def _added(totals: Collection[NodeTotals], join: Callable[[Iterable[float]], float]) -> dict[str, Any] | None:
    period_s = sum(each.period_s for each in totals)
    if not (period_s or any(each.events for each in totals)):
        return None
    return {
        "alarms": sum(each.alarms for each in totals),
        "events": sum(each.events for each in totals),
        "rattle_s": round(join(each.rattle_s for each in totals), 1),
        "listened_share": min(1, sum(each.listened_s for each in totals) / period_s) if period_s else 0,
        "troubles": sum(each.troubles for each in totals),
    }
