"""Add up one node's listening and rattling over a period, as far as their times are known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from boltear.site.store import Store
from boltear.site.store.events import Filter, event_spans, labels_heard, rattling_s
from boltear.site.store.nodes import KnownNode
from boltear.site.store.summaries import first_listening_utc, summary_spans


@dataclass(frozen=True, eq=False)
class Spans:
    """Stretches of time whose start lies between two bounds, each holding `amount_s` of something."""

    earliest_utc: np.ndarray
    latest_utc: np.ndarray
    length_s: np.ndarray
    amount_s: np.ndarray

    @property
    def is_known(self) -> np.ndarray:
        return self.earliest_utc == self.latest_utc

    def surely_within(self, since_utc: float, until_utc: float) -> float:
        """The amount that lies in the period wherever between its bounds each span really is."""
        starts = np.stack([self.earliest_utc.clip(0), self.latest_utc])
        overlap_s = np.minimum(starts + self.length_s, until_utc) - np.maximum(starts, since_utc)
        return float(overlap_s.min(axis=0).clip(0) @ self._density())

    def per_bin(self, edges_utc: np.ndarray) -> np.ndarray:
        """The amount between each pair of edges. A span with bounds counts only if one bin holds them."""
        known, density = self.is_known, self._density()
        # The running total is piecewise linear, with a bend where each span starts and ends.
        bends = np.concatenate(
            [self.latest_utc[known], (self.latest_utc + self.length_s)[known], edges_utc[:1]]
        )
        order = np.argsort(bends, kind="stable")
        slopes = np.concatenate([density[known], -density[known], [0]])[order].cumsum()
        running = np.concatenate([[0], (slopes[:-1] * np.diff(bends[order])).cumsum()])
        amounts = np.diff(np.interp(edges_utc, bends[order], running)).clip(0)
        first = np.searchsorted(edges_utc, self.earliest_utc, "right")
        last = np.searchsorted(edges_utc, self.latest_utc + self.length_s)
        inside = ~known & (first == last) & (first > 0) & (first < len(edges_utc))
        return amounts + np.bincount(first[inside] - 1, self.amount_s[inside], len(amounts))

    def uncertain(self) -> list[tuple[float, float]]:
        """The stretches in which the spans with bounds lie, joined where they overlap."""
        bounded = ~self.is_known & (self.amount_s > 0)
        order = np.argsort(self.earliest_utc[bounded])
        starts = self.earliest_utc[bounded][order]
        ends = np.maximum.accumulate((self.latest_utc + self.length_s)[bounded][order])
        breaks = np.flatnonzero(starts[1:] > ends[:-1])
        return (
            list(zip(starts[np.r_[0, breaks + 1]], ends[np.r_[breaks, -1]], strict=True))
            if len(starts)
            else []
        )

    def _density(self) -> np.ndarray:
        return self.amount_s / self.length_s.clip(1e-3)


@dataclass(frozen=True, eq=False)
class Activity:
    node: KnownNode
    since_utc: float  # the filter's, or when the node began listening if that is later
    until_utc: float
    events: Spans
    listening: Spans  # a summary each
    rattling: Spans  # likewise; it includes events that the node dropped, or that have not ended
    listened_s: float
    unlisted_s: float  # rattling in or near the period that no stored event accounts for

    @property
    def period_s(self) -> float:
        return max(0, self.until_utc - self.since_utc)

    @property
    def listened_share(self) -> float:
        return min(1, self.listened_s / self.period_s) if self.period_s else 0

    @property
    def unvisited_s(self) -> float:
        return max(0, self.until_utc - max(self.node.contact_utc, self.since_utc))


def node_activity(store: Store, node: KnownNode, only: Filter, now_utc: float) -> Activity:
    summaries = _columns(summary_spans(store, node.id), 5)
    listening = Spans(*summaries[:4])
    # Summaries know no labels or former names, so they serve only a filter that hides no event for those.
    whole = (
        not only.findings
        and (not only.nodes or {node.id, node.name} & set(only.nodes))
        and (not only.labels or {node.label, *labels_heard(store, node.id)} <= set(only.labels))
    )
    rattling = Spans(*summaries[[0, 1, 2, 4], : None if whole else 0])
    starts = summaries[:2]
    began_utc = first_listening_utc(store, node.id) or starts[np.isfinite(starts)].min(
        initial=node.contact_utc
    )
    until_utc = min(only.until_utc, max(now_utc, node.contact_utc))
    return Activity(
        node,
        max(only.since_utc, min(began_utc, until_utc)),
        until_utc,
        Spans(*_columns(event_spans(store, only, node.id), 4)),
        listening,
        rattling,
        listening.surely_within(only.since_utc, only.until_utc),
        _unlisted_s(store, node, rattling, only),
    )


def _unlisted_s(store: Store, node: KnownNode, rattling: Spans, only: Filter) -> float:
    """Compare the summaries that touch the period with the events in those summaries."""
    ends_utc = rattling.latest_utc + rattling.length_s
    touching = (ends_utc >= only.since_utc) & (rattling.earliest_utc < only.until_utc)
    if not touching.any():
        return 0
    hours = Filter((), (), rattling.earliest_utc[touching].min(), ends_utc[touching].max())
    listed_s = rattling_s(store, hours, node.id)
    unlisted_s = float(rattling.amount_s[touching].sum() - listed_s)
    return unlisted_s if unlisted_s >= 1 + 0.02 * listed_s else 0  # the two are not rounded alike


def _columns(rows: Iterable[Sequence[float]], count: int) -> np.ndarray:
    return np.fromiter(chain.from_iterable(rows), float).reshape(-1, count).T
