"""The report's sections on feature ranking and the genetic search."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from boltear.learning.importance import ranked
from boltear.learning.search import Search
from boltear.report import Plot, Section, Table
from boltear.sound.tables import MFCC_FEATURES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = {"MFCC": "C0", "WPES": "C1"}


def importance_section(features: Sequence[str], importances: np.ndarray, kept: Sequence[str]) -> Section:
    """`importances` has a value for each of `features`, and the model uses those in `kept`."""

    def draw(figure: "Figure") -> None:
        from matplotlib.patches import Patch

        axes, order = figure.subplots(), ranked(importances)
        names = [features[column] for column in order]
        colours = [(_COLOURS[_family(name)], 1.0 if name in kept else 0.35) for name in names]
        axes.bar(range(len(names)), 100 * importances[order], color=colours)
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=min(8, 450 / len(names)))
        axes.set(xlim=(-1, len(names)), ylabel="accuracy lost (points)")
        present = set(map(_family, names))
        axes.legend(handles=[Patch(color=c, label=name) for name, c in _COLOURS.items() if name in present])

    text = (
        "Each feature was shuffled in turn, and each tree was tested on sound that it had not been grown on. "
        f"The more accuracy that costs, the more the feature matters. The model uses {len(kept)} of "
        f"{len(features)}: {', '.join(kept)}."
    )
    return Section(
        "Which features matter", [text, Plot("Importance by feature. Pale ones were dropped.", draw)]
    )


def search_section(found: Search) -> Section:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot(100 * found.curve, label=["best", "mean"])
        axes.set(xlabel="generation", ylabel="accuracy on frames (%)")
        axes.legend(loc="lower right")

    text = (
        f"A genetic search tried {len(found.tried):,} forests in {len(found.curve) - 1} generations. "
        "The winner was chosen for its accuracy here, so this figure flatters it."
    )
    winner = Table(
        ["trees", "depth", "minimum split", "leaves", "accuracy"], [[*found.winner, found.fitness]]
    )
    return Section("The search", [text, winner, Plot("Fitness by generation.", draw, (8.0, 2.6))])


def _family(feature: str) -> str:
    return "MFCC" if feature in MFCC_FEATURES else "WPES"
