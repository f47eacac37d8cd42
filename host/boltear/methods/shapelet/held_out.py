"""Score a recipe on records that neither its search nor its classifier has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from boltear.learning.splits import group_folds, paper_split
from boltear.methods.shapelet import voting
from boltear.methods.shapelet.selection import Kind, Selector, Table

FOLDS = 5
_TREES_FOR_ONE_KIND = 50


@dataclass(frozen=True, eq=False)
class Trial:
    """What became of the held-out records."""

    shares: np.ndarray  # (records, classes); NaN for a record that was never held out
    accuracy: float
    rivals: dict[str, float] = field(default_factory=dict)  # accuracy of other classifiers
    alone: dict[Kind, float] = field(default_factory=dict)  # accuracy with one kind of feature


def training_sets(
    labels: Sequence[str], groups: Sequence[str], digests: Sequence[str], seed: int
) -> list[np.ndarray]:
    """For each fold, whether each record trains it. Empty if fewer than two labels can be held out.

    The only group of a label always trains: without it, the fold would lack that class.
    """
    label, group = np.array(labels), np.array(groups)
    first: dict[str, int] = {}
    for record, digest in enumerate(digests):
        # A copy of a record joins its group to the original's.
        if (original := first.setdefault(digest, record)) != record:
            group[group == group[record]] = group[original]
    own_groups = (np.unique(group[label == name]) for name in set(labels))
    free = ~np.isin(group, [names[0] for names in own_groups if len(names) == 1])
    if len(set(label[free])) < 2:
        return []
    fold = np.full(len(label), -1)
    fold[free] = group_folds(label[free].tolist(), group[free].tolist(), FOLDS, seed)
    return [fold != number for number in np.unique(fold[free]) if len(set(label[fold != number])) > 1]


def paper_training_sets(classes: np.ndarray, seed: int) -> list[np.ndarray]:
    """The paper's protocol: one random 7:3 split of each class, blind to groups, if each has two records."""
    return [paper_split(classes, seed)] if np.bincount(classes).min() >= 2 else []


def run_trial(
    tables: Mapping[Selector, Table], folds: Sequence[Selector], seed: int, *, compare: bool
) -> Trial | None:
    if not folds:
        return None
    truth = folds[0].classes
    shares = np.full((len(truth), truth.max() + 1), np.nan)
    rivals: dict[str, int] = {}
    alone: dict[Kind, int] = {}
    for fold in folds:
        table, held = tables[fold], ~fold.training
        features = table.values(fold.choose(table)).T
        shares[held] = _vote(features, fold, seed, voting.TREES)
        for name, called in _rival_calls(features, fold).items() if compare else ():
            rivals[name] = rivals.get(name, 0) + int(np.sum(called == truth[held]))
        for kind in fold.kinds if fold.recipe == "field" else ():
            rows = replace(fold, kinds=(kind,)).choose(table)
            called = _vote(table.values(rows).T, fold, seed, _TREES_FOR_ONE_KIND).argmax(axis=1)
            alone[kind] = alone.get(kind, 0) + int(np.sum(called == truth[held]))
    scored = ~np.isnan(shares[:, 0])
    count = int(scored.sum())
    return Trial(
        shares,
        float(np.mean(shares[scored].argmax(axis=1) == truth[scored])),
        {name: right / count for name, right in rivals.items()},
        {kind: right / count for kind, right in alone.items()},
    )


def _vote(features: np.ndarray, fold: Selector, seed: int, trees: int) -> np.ndarray:
    known, classes = fold.classes[fold.training], fold.classes.max() + 1
    voter, _ = voting.fit(_or_blank(features)[fold.training], known, classes, fold.recipe, seed, trees)
    return voter.shares(_or_blank(features)[~fold.training])


def _rival_calls(features: np.ndarray, fold: Selector) -> dict[str, np.ndarray]:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    features, known = _or_blank(features), fold.classes[fold.training]
    # More neighbours than a class has records would outvote it.
    neighbours = min(5, int(np.unique(known, return_counts=True)[1].min()))
    rivals = {"KNN": KNeighborsClassifier(neighbours), "SVM": SVC()}
    return {
        name: make_pipeline(StandardScaler(), rival)
        .fit(features[fold.training], known)
        .predict(features[~fold.training])
        for name, rival in rivals.items()
    }


def _or_blank(features: np.ndarray) -> np.ndarray:
    """A fold that found no feature still has to answer, so it gets one that says nothing."""
    return features if features.size else np.zeros((len(features), 1), np.float32)
