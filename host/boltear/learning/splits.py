"""Which examples to hold out together."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence

import numpy as np

_PAPER_TEST_SHARE = 0.3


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
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

    folds, fold_of = min(folds, len(set(groups))), np.zeros(len(groups), int)
    if folds < 2:
        return fold_of
    can_spread = np.unique(labels, return_counts=True)[1].max() >= folds
    splitter = (StratifiedGroupKFold if can_spread else GroupKFold)(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # such a label is in fewer folds
        for fold, (_, held_out) in enumerate(splitter.split(fold_of, np.array(labels), np.array(groups))):
            fold_of[held_out] = fold
    return fold_of


def usable_folds(
    labels: Sequence[str], groups: Sequence[str], folds: int, seed: int, usable: Callable[[np.ndarray], bool]
) -> list[np.ndarray]:
    """A mask of the held-out examples for each fold: `folds` of them, or as many as leave each `usable`.

    Empty if even two folds cannot be made.
    """
    for count in range(folds, 1, -1):
        fold_of = group_folds(labels, groups, count, seed)
        masks = [fold_of == fold for fold in np.unique(fold_of)]
        if len(masks) > 1 and all(map(usable, masks)):
            return masks
    return []


def merged_groups(groups: Sequence[str], copies: Iterable[tuple[int, int]]) -> list[str]:
    """Each example's group, once the groups of each pair of `copies` have become one."""
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(groups)
    for one, other in copies:
        joined.merge(groups[one], groups[other])
    names = {group: min(subset) for subset in joined.subsets() for group in subset}
    return [names[group] for group in groups]
