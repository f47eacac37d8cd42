"""The plot of each record's score over time."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from boltear.recordings import Example
from boltear.report import Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DATE = r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)"
_STAMP = re.compile(_DATE + r"(?:[-_T /]?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?)?(?!\d)")
_MOST_IN_LEGEND = 10


def time_of(example: Example) -> datetime | None:
    """From the name of the file, or of a folder near it: 20260126_161628, 2026-01-26T16-16, 2026-01-26."""
    recording = example.recording
    for stamp in reversed(_STAMP.findall("/".join(recording.path.parts[-4:]))):
        try:
            year, month, day, hour, minute, second = (int(part or 0) for part in stamp)
            start = datetime(year, month, day, hour, minute, second)
        except ValueError:
            continue
        return start + timedelta(seconds=recording.start_s if example.marked else 0)
    return None


def score_plot(examples: Sequence[Example], scores: np.ndarray, series: Sequence[str], what: str) -> Plot:
    """Each name in `series` has a colour. `what` opens the caption."""
    times = [time_of(example) for example in examples]
    dated = all(times)
    places: Any = np.array(times) if dated else np.argsort(_by_name(examples)) + 1
    names = list(dict.fromkeys(series))

    def draw(figure: "Figure") -> None:
        from matplotlib.dates import ConciseDateFormatter
        from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

        axes = figure.subplots()
        members = [np.array(series) == name for name in names]
        if len(names) > _MOST_IN_LEGEND:
            axes.plot(places, scores, "o", ms=4)
        else:
            lines = [axes.plot(places[own], scores[own], "o", ms=4)[0] for own in members]
            figure.legend(lines, [name[:30] for name in names], loc="outside right upper")
        axes.axhline(1, color="black", ls="--", lw=0.8)
        axes.set(
            yscale="log", ylabel="score", ylim=(min(scores.min() / 1.2, 0.5), max(scores.max() * 1.2, 2))
        )
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        if dated:
            axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("time, from the files' names" if dated else "records, in the order of their names")

    return Plot(f"{what} The dashed line is the limit.", draw)


def _by_name(examples: Sequence[Example]) -> list[int]:
    """The examples in order, with 2 before 10."""
    names = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), e.recording.name) for e in examples]
    return sorted(range(len(names)), key=names.__getitem__)
