"""Scores for recordings that a model has not heard: its labels, its folds, and the confusion matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltear.errors import BoltearError
from boltear.recordings import Dataset
from boltear.recordings.channels import listed
from boltear.report import Heatmap, Section, Table

_PAPER_TEST_SHARE = 0.3


def check_trainable(dataset: Dataset) -> None:
    if len(dataset.labels) < 2:
        raise BoltearError(
            f"{dataset.root}: has only the label {listed(dataset.labels)}, and training needs two or more. "
            "Give each level or state a folder of its own, directly inside this one."
        )


def check_known(dataset: Dataset, labels: Sequence[str]) -> None:
    """A model can be scored only on its own labels."""
    if unknown := [label for label in dataset.labels if label not in labels]:
        raise BoltearError(
            f"{dataset.root}: the model has no label {listed(unknown)}. It knows {listed(labels)}. "
            "Rename those folders, train with them, or use `boltear classify`."
        )


def paper_split(classes: np.ndarray, seed: int) -> np.ndarray:
    """Whether each example trains, in a random 7:3 split of each class that is blind to groups."""
    random, training = np.random.default_rng(seed), np.ones(len(classes), bool)
    for label in np.unique(classes):
        members = random.permutation(np.flatnonzero(classes == label))
        training[members[: math.floor(_PAPER_TEST_SHARE * len(members) + 0.5)]] = False
    return training


def group_folds(labels: Sequence[str], groups: Sequence[str], folds: int, seed: int) -> np.ndarray:
    """The fold of each example. A group stays whole, and each label is spread over the folds.

    With fewer groups than `folds`, there is one fold a group.
    """
    names, group_of = np.unique(groups, return_inverse=True)
    classes, class_of = np.unique(labels, return_inverse=True)
    share = np.zeros((len(names), len(classes)))
    np.add.at(share, (group_of, class_of), 1)
    share /= share.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(names))
    filled = np.zeros((min(folds, len(names)), len(classes)))
    fold_of = np.zeros(len(names), int)
    for group in order[np.argsort(-share[order].sum(axis=1), kind="stable")]:
        # The fold that has least of this group's labels; among equals, the emptiest.
        fold_of[group] = np.lexsort((filled.sum(axis=1), filled @ share[group]))[0]
        filled[fold_of[group]] += share[group]
    return fold_of[group_of]


@dataclass(frozen=True, eq=False)
class Confusion:
    """Counts by true label (rows) and predicted label (columns)."""

    labels: tuple[str, ...]
    counts: np.ndarray

    @classmethod
    def of(cls, labels: Sequence[str], truth: np.ndarray, predicted: np.ndarray) -> Self:
        """`truth` and `predicted` are indices into `labels`."""
        counts = np.zeros((len(labels), len(labels)), int)
        np.add.at(counts, (np.asarray(truth, int), np.asarray(predicted, int)), 1)
        return cls(tuple(labels), counts)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / max(self.counts.sum(), 1))

    def by_label(self) -> Table:
        """Precision, recall and F1 of each label that has examples. One never given has no precision."""
        rows = []
        for index, label in enumerate(self.labels):
            right = int(self.counts[index, index])
            true, called = int(self.counts[index].sum()), int(self.counts[:, index].sum())
            scores = (right, called), (right, true), (2 * right, true + called)
            if true:
                rows.append([label, true, *(part / whole if whole else None for part, whole in scores)])
        return Table(["label", "count", "precision", "recall", "F1"], rows)

    def section(self, title: str, text: str) -> Section:
        matrix = Heatmap(self.labels, self.counts.tolist(), "true", "predicted")
        return Section(title, [text, matrix, self.by_label()])
