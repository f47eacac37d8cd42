"""A random forest for a rare class, in which each tree's sample favours what the trees before it got wrong.

The trees are ordinary ones, and each casts one equal vote. Only their bootstrap samples differ from a plain
forest's, which would spend most of a small board's nodes on rows that are easy anyway.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from boltear.learning.forest import Forest

_MERGED_NODES_PER_LEAF = 1.6  # of two, once the subtrees that vote alike have merged
_FALSE_ALARM_COST = 2  # against a miss


@dataclass(frozen=True)
class Growth:
    trees: int
    nodes: int  # at most, in all
    rows_per_tree: int
    focus: float  # how much each wrong vote raises the log odds that a row is drawn


def mined_trees(
    rows: np.ndarray, wanted: np.ndarray, growth: Growth, seed: int, label: int = 1
) -> list[DecisionTreeClassifier]:
    """Trees that vote `label` for the rows that are `wanted`, and 0 for the others."""
    rng, trees, nodes = np.random.default_rng(seed), [], growth.nodes
    rows, classes = np.ascontiguousarray(rows, np.int32), np.where(wanted, label, 0)
    costs, lead = np.where(wanted, 1, _FALSE_ALARM_COST), np.zeros(len(rows), np.int32)
    chance_by_lead = expit(-growth.focus * np.arange(-growth.trees, growth.trees + 1))
    for left in range(growth.trees, 0, -1):
        running = np.cumsum(costs * chance_by_lead[lead + growth.trees])
        draws = np.sort(rng.random(min(growth.rows_per_tree, len(rows)))) * running[-1]
        drawn, repeats = np.unique(np.searchsorted(running, draws), return_counts=True)
        leaves = min(int(nodes / left / _MERGED_NODES_PER_LEAF), (nodes - 3 * (left - 1) + 1) // 2)
        tree = DecisionTreeClassifier(
            criterion="entropy",
            max_leaf_nodes=max(leaves, 2),
            max_features=1 / 3,
            random_state=int(rng.integers(2**32)),
        )
        trees.append(tree.fit(rows[drawn], classes[drawn], repeats))
        alone = Forest.from_sklearn([tree], integer=True)
        lead += np.where((alone.votes(rows, label + 1)[:, label] > 0) == wanted, 1, -1)
        nodes -= len(alone.feature)
    return trees
