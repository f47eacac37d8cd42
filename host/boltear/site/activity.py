"""One node's listening and rattling along a period, as far as their times are known."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from boltear.site.store import Store
from boltear.site.store.events import EVERYTHING, Filter, event_spans, faint_spans
from boltear.site.store.findings import finding_spans
from boltear.site.store.summaries import summary_spans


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
    listening: Spans  # a summary each
    rattling: Spans
    dismissed: Spans  # the sound of findings that were marked harmless or test


def node_activity(
    store: Store, node_id: str, since_utc: float, dismissed: Collection[int], only: Filter = EVERYTHING
) -> Activity:
    only = replace(only, since_utc=since_utc)
    events = columns(chain(event_spans(store, only, node_id), faint_spans(store, only, node_id)), 5)
    is_dismissed = np.isin(events[4], list(dismissed))
    return Activity(
        listening_spans(store, node_id, since_utc, only.until_utc),
        Spans(*events[:4, ~is_dismissed]),
        Spans(*events[:4, is_dismissed]),
    )


def listening_spans(store: Store, node_id: str, since_utc: float, until_utc: float = np.inf) -> Spans:
    return Spans(*columns(summary_spans(store, node_id, since_utc, until_utc), 4))


def finding_sound(store: Store, finding: int, node_id: str, since_utc: float) -> Spans:
    return Spans(*columns(finding_spans(store, finding, node_id, since_utc), 4))


def columns(rows: Iterable[Sequence[float]], count: int) -> np.ndarray:
    return np.fromiter(chain.from_iterable(rows), float).reshape(-1, count).T
