"""What a report says, as plain data. `boltear.report.page` turns it into one HTML file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Heatmap:
    """A square table of counts, shaded by each cell's share of its row."""

    labels: Sequence[str]
    counts: Sequence[Sequence[int]]
    row_title: str
    column_title: str


@dataclass(frozen=True)
class Plot:
    """`draw` fills an empty figure, and runs only if the page is written."""

    caption: str
    draw: Callable[["Figure"], object]
    size_in: tuple[float, float] = (8.0, 3.2)


@dataclass(frozen=True, eq=False)
class Sound:
    """A clip that can be played in the page: mono floats, full scale 1."""

    samples: "np.ndarray"
    rate_hz: int


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Table | Heatmap | Plot | Sound]


@dataclass(frozen=True)
class Report:
    title: str
    verdict: Sequence[str]  # plain sentences that open the page; the command line prints them too
    scores: dict[str, float] = field(default_factory=dict)  # the same findings, for programs
    sections: Sequence[Section] = ()

    def save(self, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from boltear.report.page import write_page

        write_page(self, Path(path))

    def _repr_html_(self) -> str:
        """How a notebook shows the report."""
        from boltear.report.page import framed_page

        return framed_page(self)


def cell_text(value: Any) -> str:
    """A value as a table shows it to a person."""
    if value is None:
        return "-"
    if isinstance(value, list | tuple):
        return ", ".join(map(cell_text, value))
    if isinstance(value, dict):
        return " ".join(map(cell_text, value.values()))
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) >= 1000 else f"{value:.3f}"
    return str(value)
