"""`--compare`: accuracy by number of features, by family of features, and by kind of classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from boltear.learning.importance import RANKING_SHAPE, importance, ranked
from boltear.learning.rivals import rival_calls, rival_classifiers
from boltear.learning.search import Fold, Sampling, Shape, fit_forest
from boltear.progress import SILENT, Progress
from boltear.report import Plot, Section, Table
from boltear.sound.tables import MFCC_FEATURES, PAPER_FEATURES, WPES_FEATURES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TREES = 50  # each contest fits some fifteen forests
MAX_ROWS = 6000  # an SVM's time grows with the square of its rows

_COUNTS = 1, 2, 3, 4, 6, 8, 11, 20, 30
_FAMILIES = {"MFCC": MFCC_FEATURES, "WPES": WPES_FEATURES, "MFCC and WPES": PAPER_FEATURES}
_FOREST = "random forest"


@dataclass(frozen=True, eq=False)
class Contest:
    """One split, on which everything that is compared gets the same rows."""

    train_rows: np.ndarray
    train_classes: np.ndarray
    test_rows: np.ndarray
    test_classes: np.ndarray
    ranking: np.ndarray  # the columns, best first, as ranked without the test rows
    shape: Shape

    def forest_hits(self, columns: np.ndarray, seed: int, scheduler: str | None) -> int:
        shape = self.shape._replace(trees=min(self.shape.trees, MAX_TREES))
        forest = fit_forest(
            self.train_rows[:, columns], self.train_classes, shape, seed=seed, scheduler=scheduler
        )
        votes = forest.votes(self.test_rows[:, columns], self.train_classes.max() + 1)
        return int((votes.argmax(axis=1) == self.test_classes).sum())

    def rival_hits(self, rival: Any, columns: np.ndarray) -> int:
        called = rival_calls(
            rival, self.train_rows[:, columns], self.train_classes, self.test_rows[:, columns]
        )
        return int((called == self.test_classes).sum())


def contests_of(
    rows: np.ndarray,
    classes: np.ndarray,
    groups: np.ndarray,
    folds: Sequence[Fold],
    shape: Shape,
    *,
    weights: np.ndarray | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> list[Contest]:
    """A contest for each fold. Not every classifier takes weights, so the rows are drawn by them."""
    rng, contests = np.random.default_rng(seed), []
    for number, fold in enumerate(folds):
        progress.step("Ranking features within each fold", number, len(folds))
        train, test = (np.sort(Sampling(MAX_ROWS).draw(part, weights, rng)) for part in fold)
        ranking = RANKING_SHAPE._replace(trees=MAX_TREES)
        falls = importance(
            rows[train], classes[train], groups[train], shape=ranking, seed=seed, scheduler=scheduler
        )
        contests.append(Contest(rows[train], classes[train], rows[test], classes[test], ranked(falls), shape))
    return contests


def comparison_section(
    features: Sequence[str],
    protocols: Mapping[str, Sequence[Contest]],
    kept: int,
    *,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Section:
    """Each of `protocols` is a column of the tables. `features` name the columns of the contests' rows."""
    counts = sorted({count for count in (*_COUNTS, kept, len(features)) if count <= len(features)})
    families = {name: np.flatnonzero(np.isin(features, family)) for name, family in _FAMILIES.items()}
    rivals, absences = rival_classifiers(seed)
    for absence in absences:
        progress.note(absence)

    def hits(entry: int | str, contest: Contest) -> int:
        if isinstance(entry, int):
            return contest.forest_hits(contest.ranking[:entry], seed, scheduler)
        if entry in families:
            return contest.forest_hits(families[entry], seed, scheduler)
        return contest.rival_hits(rivals[entry], contest.ranking[:kept])

    entries: list[int | str] = [*counts, *families, *rivals]
    accuracy: dict[int | str, list[float]] = {}
    for entry in entries:
        progress.step("Comparing features and classifiers", len(accuracy), len(entries))
        accuracy[entry] = [
            sum(hits(entry, each) for each in contests) / sum(len(each.test_classes) for each in contests)
            for contests in protocols.values()
        ]
    best = f"the best {kept}"
    accuracy[best] = accuracy[_FOREST] = accuracy[kept]

    def table(heading: str, names: list[str]) -> Table:
        return Table([heading, *protocols], [[name, *accuracy[name]] for name in names])

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for column, title in enumerate(protocols):
            axes.plot(counts, [100 * accuracy[count][column] for count in counts], "o-", label=title)
        axes.axvline(kept, color="0.7", linestyle=":")
        axes.set(xlabel="features, best first", ylabel="accuracy on frames (%)", xticks=counts)
        axes.legend(loc="lower right")

    parts: list[str | Table | Plot] = [
        f"Accuracy on frames. The forests have the winner's shape, with at most {MAX_TREES} trees.",
        Plot(f"Accuracy by number of features. The model uses {kept}.", draw, (8.0, 2.8)),
        table("features", [*families, best]),
        f"Each classifier gets {best} features, standardised. The others' settings were not searched.",
        table("classifier", [_FOREST, *rivals]),
        *absences,
    ]
    return Section("Comparison", parts)
