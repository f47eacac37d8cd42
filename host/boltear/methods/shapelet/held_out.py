"""Score a recipe on records that neither its search nor its classifier has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from boltear.learning.rivals import rival_calls, rival_classifiers
from boltear.learning.splits import group_folds, paper_split
from boltear.methods.shapelet import voting
from boltear.methods.shapelet.selection import Kind, Selector, Table

FOLDS = 5
_TREES_FOR_A_FOLD = 100  # half the model's: on small sets the folds' trees are most of the training time
_TREES_FOR_ONE_KIND = 30


@dataclass(frozen=True, eq=False)
class Outcome:
    """What became of the held-out records."""

    shares: np.ndarray  # (records, classes); NaN for a record that was never held out
    accuracy: float
    rivals: dict[str, float] = field(default_factory=dict)  # accuracy of other classifiers
    alone: dict[Kind, float] = field(default_factory=dict)  # accuracy with one kind of feature
    absent_rivals: Sequence[str] = ()  # a sentence for each that is not installed


def training_sets(labels: Sequence[str], groups: Sequence[str], seed: int) -> list[np.ndarray]:
    """For each fold, whether each record trains it. Empty if fewer than two labels can be held out.

    The only group of a label always trains: without it, the fold would lack that class.
    """
    label, group = np.array(labels), np.array(groups)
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


def score(
    tables: Mapping[Selector, Table], folds: Sequence[Selector], seed: int, *, compare: bool
) -> Outcome | None:
    if not folds:
        return None
    truth = folds[0].classes
    shares = np.full((len(truth), truth.max() + 1), np.nan)
    classifiers, absent = rival_classifiers(seed) if compare else ({}, [])
    rivals = dict.fromkeys(classifiers, 0)
    alone: dict[Kind, int] = {}
    for fold in folds:
        table, held = tables[fold], ~fold.training
        features = _or_blank(table.values(fold.choose(table)).T)
        shares[held] = _vote(features, fold, seed, _TREES_FOR_A_FOLD)
        for name, rival in classifiers.items():
            called = rival_calls(rival, features[fold.training], truth[fold.training], features[held])
            rivals[name] += int(np.sum(called == truth[held]))
        for kind in fold.kinds if fold.recipe == "field" else ():
            rows = replace(fold, kinds=(kind,)).choose(table)
            called = _vote(table.values(rows).T, fold, seed, _TREES_FOR_ONE_KIND).argmax(axis=1)
            alone[kind] = alone.get(kind, 0) + int(np.sum(called == truth[held]))
    scored = ~np.isnan(shares[:, 0])
    count = int(scored.sum())
    return Outcome(
        shares,
        float(np.mean(shares[scored].argmax(axis=1) == truth[scored])),
        {name: right / count for name, right in rivals.items()},
        {kind: right / count for kind, right in alone.items()},
        absent,
    )


def _vote(features: np.ndarray, fold: Selector, seed: int, trees: int) -> np.ndarray:
    known, classes = fold.classes[fold.training], fold.classes.max() + 1
    voter, _ = voting.fit(_or_blank(features)[fold.training], known, classes, fold.recipe, seed, trees)
    return voter.shares(_or_blank(features)[~fold.training])


def _or_blank(features: np.ndarray) -> np.ndarray:
    """A fold that found no feature still has to answer, so it gets one that says nothing."""
    return features if features.size else np.zeros((len(features), 1), np.float32)
