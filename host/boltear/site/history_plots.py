"""The history report's pictures: a node's timeline, and its rattling and listening per day."""

from collections.abc import Sequence
from datetime import UTC
from typing import TYPE_CHECKING, Any

import numpy as np

from boltear.site.activity import Activity
from boltear.site.alerts import Alert
from boltear.site.times import DAY_S

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LISTENING, _DEAF, _UNVISITED, _RATTLE, _ALARM = "#4c9f70", "#c4c9cf", "#ffffff", "#d97b00", "#c62828"
_BINS = 400


def draw_node(
    activity: Activity, alerts: Sequence[Alert], span_utc: tuple[float, float], figure: "Figure"
) -> None:
    """Everything shares one time axis, which is also that of the other nodes."""
    events, listening = figure.subplots(2, sharex=True, height_ratios=[3, 1.2])
    edges = np.linspace(*span_utc, _BINS + 1)
    _draw_events(events, activity, alerts, edges)
    _draw_listening(listening, activity, edges)
    _label_dates(listening, span_utc)
    figure.legend(loc="outside upper left", ncols=4, fontsize=8)


def draw_trend(activity: Activity, span_utc: tuple[float, float], figure: "Figure") -> None:
    edges = day_edges(span_utc)
    rattling, listening = figure.subplots(2, sharex=True, height_ratios=[2, 1.2])
    rattle_s = rattling_per_day(activity, edges)
    unit, unit_s = ("minutes", 60) if rattle_s.max() > 300 else ("seconds", 1)
    _bars(rattling, edges, rattle_s / unit_s, _RATTLE)
    rattling.set(ylabel=f"{unit} of\nrattling", ylim=(0, max(1, 1.05 * rattle_s.max() / unit_s)))
    _bars(
        listening,
        edges,
        activity.listening.per_bin(edges.clip(activity.since_utc, activity.until_utc)) / 3600,
        _LISTENING,
    )
    listening.set(ylabel="hours\nlistened", ylim=(0, 24), yticks=[0, 12, 24])
    _hatch(rattling, activity.events.uncertain(), span_utc, _RATTLE, None)
    _hatch(listening, activity.listening.uncertain(), span_utc, _LISTENING, None)
    _label_dates(listening, (edges[0], edges[-1]))


def day_edges(span_utc: tuple[float, float]) -> np.ndarray:
    """At least a week, so that one day looks like a bar."""
    first, last = span_utc[0] // DAY_S, span_utc[1] // DAY_S
    return np.arange(min(first, last - 6), last + 2) * DAY_S


def rattling_per_day(activity: Activity, edges: np.ndarray) -> np.ndarray:
    """Events place it better, and summaries also count what the events lack."""
    edges = edges.clip(activity.since_utc, activity.until_utc)
    return np.maximum(activity.events.per_bin(edges), activity.rattling.per_bin(edges))


def _draw_events(axes: "Axes", activity: Activity, alerts: Sequence[Alert], edges: np.ndarray) -> None:
    events, span_utc = activity.events, (edges[0], edges[-1])
    known = events.is_known
    starts, lengths_s = events.latest_utc[known].clip(*span_utc), events.length_s[known].clip(0.1)
    if activity.node.ongoing_s and activity.node.contact_utc - activity.node.ongoing_s < activity.until_utc:
        start = max(activity.node.contact_utc - activity.node.ongoing_s, edges[0])
        axes.plot(
            _days(start), activity.node.ongoing_s, ">", color=_RATTLE, label="still going on", clip_on=False
        )
    # Of events that would share a dot, one is enough.
    cells = np.searchsorted(edges, starts) * 1000 + np.rint(20 * np.log10(lengths_s)).astype(int)
    shown = np.unique(cells, return_index=True)[1]
    if len(shown):
        axes.plot(
            _days(starts[shown]), lengths_s[shown], ".", color=_RATTLE, ms=4, label="event", clip_on=False
        )
    _hatch(axes, events.uncertain(), span_utc, _RATTLE, "events, time only bounded")
    for label, marker, color, kinds in (
        ("alarm", "v", _ALARM, {"alarm"}),
        ("fault or silence", "x", "k", {"fault", "quiet", "lost"}),
    ):
        bounds = (
            np.array([alert.when for alert in alerts if alert.kind in kinds]).reshape(-1, 2).clip(*span_utc)
        )
        if len(bounds):
            top = np.full(len(bounds), 1.0 if label == "alarm" else 0.92)
            place: dict[str, Any] = {
                "transform": axes.get_xaxis_transform(),
                "color": color,
                "clip_on": False,
            }
            axes.plot(_days(bounds.mean(axis=1)), top, marker, ms=5, label=label, **place)
            axes.hlines(top, *_days(bounds.T), lw=0.8, **place)
    longest_s = max(lengths_s.max(initial=20), activity.node.ongoing_s or 0)
    axes.set(yscale="log", ylim=(0.08, 5 * longest_s), ylabel="event length (s)")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def _draw_listening(axes: "Axes", activity: Activity, edges: np.ndarray) -> None:
    span_utc = edges[0], edges[-1]
    visited = np.clip(
        [min(activity.since_utc, activity.node.contact_utc), activity.node.contact_utc], *span_utc
    )
    axes.axvspan(*_days(visited), color=_DEAF, lw=0, label="not listening")
    share = (activity.listening.per_bin(edges) / np.diff(edges)).clip(0, 1)
    axes.stairs(100 * share, _days(edges), fill=True, color=_LISTENING, lw=0, label="listening")
    _hatch(axes, activity.listening.uncertain(), span_utc, _LISTENING, "listening, time only bounded")
    if span_utc[1] - visited[1] > edges[1] - edges[0]:
        after = _days(np.array([visited[1], span_utc[1]]))
        axes.axvspan(
            *after,
            facecolor=_UNVISITED,
            edgecolor=_DEAF,
            hatch="..",
            lw=0,
            label="since last contact: unknown",
        )
    axes.set(ylabel="listened\n(%)", ylim=(0, 100), yticks=[0, 100])


def _hatch(
    axes: "Axes",
    stretches: Sequence[tuple[float, float]],
    span_utc: tuple[float, float],
    color: str,
    label: str | None,
) -> None:
    for start, end in stretches:
        if start < span_utc[1] and end > span_utc[0]:
            shown = _days(np.clip([start, end], *span_utc))
            axes.axvspan(*shown, fill=False, edgecolor=color, hatch="////", lw=0.5, alpha=0.7, label=label)
            label = None


def _bars(axes: "Axes", edges: np.ndarray, heights: np.ndarray, color: str) -> None:
    if len(heights) > 120:  # too narrow for gaps, and slow to draw one by one
        axes.stairs(heights, _days(edges), fill=True, color=color, lw=0)
    else:
        axes.bar(_days(edges[:-1]) + 0.5, heights, 0.85, color=color)


def _label_dates(axes: "Axes", span_utc: tuple[float, float]) -> None:
    from matplotlib import dates

    locator = dates.AutoDateLocator(tz=UTC, minticks=3)
    axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, tz=UTC))
    axes.set(xlim=_days(np.array(span_utc)))


def _days(utc: np.ndarray | float) -> np.ndarray:
    """Matplotlib counts days since 1970."""
    return np.asarray(utc) / DAY_S
