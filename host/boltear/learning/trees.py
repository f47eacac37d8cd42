"""Grow scikit-learn's best-first trees, each on its own bootstrap sample."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

TREES_PER_JOB = 6


class Shape(NamedTuple):
    """The four settings that the genetic search chooses."""

    trees: int
    depth: int
    min_split: int  # the fewest distinct rows of the sample in a node that may split
    leaves: int


@dataclass(frozen=True)
class Sampling:
    """What each tree gets to see. The defaults are a plain random forest's."""

    rows_per_tree: int | None = None  # at most; growing time is about proportional to it
    features_per_split: int | float | str | None = "sqrt"  # scikit-learn's max_features

    def draw(self, among: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """A bootstrap sample of the row numbers `among`. Heavier rows are drawn more often."""
        count = min(len(among), self.rows_per_tree or len(among))
        if weights is None:
            return rng.choice(among, count)
        chances = weights[among].astype(float)
        return np.repeat(among, rng.multinomial(count, chances / chances.sum()))


PLAIN = Sampling()


def grow_tree(
    rows: np.ndarray,
    classes: np.ndarray,
    bag: np.ndarray,
    shape: Shape,
    sampling: Sampling,
    rng: np.random.Generator,
) -> DecisionTreeClassifier:
    """A tree on the row numbers in `bag`, which may repeat."""
    drawn, repeats = np.unique(bag, return_counts=True)
    tree = DecisionTreeClassifier(
        max_depth=shape.depth,
        min_samples_split=shape.min_split,
        max_leaf_nodes=shape.leaves,
        max_features=sampling.features_per_split,
        random_state=int(rng.integers(2**32)),
    )
    return tree.fit(np.asfortranarray(rows[drawn], np.float32), classes[drawn], repeats, check_input=False)


def node_votes(tree: DecisionTreeClassifier) -> np.ndarray:
    """The class that each node would vote for as a leaf."""
    return tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)].astype(np.int32)


def batches(trees: int) -> list[range]:
    """The trees' numbers, a job's worth at a time. A tree's number seeds it, whichever worker grows it."""
    return [range(first, min(first + TREES_PER_JOB, trees)) for first in range(0, trees, TREES_PER_JOB)]
