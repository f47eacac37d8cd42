"""A decision forest as plain arrays: what a model file stores, and what the workstation walks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from boltear.errors import BoltearError
from boltear_core.host import compiled

LEAF = -1


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees laid end to end. Each tree casts one vote, and a tie goes to the lowest class."""

    roots: np.ndarray  # per tree: its first node
    feature: np.ndarray  # per node: the column that it tests, or LEAF
    threshold: np.ndarray  # per node: values up to this go to the next node
    branch: np.ndarray  # per node: where greater values go; for a leaf, the class that it votes for

    @classmethod
    def from_sklearn(cls, trees: Sequence[Any], *, integer: bool = False) -> Self:
        """Take fitted DecisionTreeClassifiers whose classes are indices. Subtrees that vote alike merge.

        `integer` says that the features are integers, so the thresholds can be too.
        """
        roots: list[int] = []
        nodes: list[tuple[int, float, int]] = []
        for tree in trees:
            roots.append(len(nodes))
            fitted = tree.tree_
            classes = tree.classes_.astype(int)[fitted.value[:, 0].argmax(axis=1)]
            columns = fitted.children_left, fitted.children_right, fitted.feature, fitted.threshold, classes
            _append_subtree(nodes, list(zip(*(column.tolist() for column in columns), strict=True)), 0)
        feature, threshold, branch = (np.array(column) for column in zip(*nodes, strict=True))
        threshold = np.floor(threshold).astype(np.int32) if integer else threshold.astype(np.float64)
        return cls(np.array(roots, np.int32), feature.astype(np.int32), threshold, branch.astype(np.int32))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], features: int, classes: int) -> Self:
        """Rebuild a stored forest. The walk has no bounds checks, so they are made here."""
        forest = cls(*(arrays[f"forest_{field.name}"] for field in fields(cls)))
        indices, nodes = (forest.roots, forest.feature, forest.branch), (forest.threshold, forest.branch)
        if (
            any(part.dtype != np.int32 or part.ndim != 1 or not len(part) for part in indices)
            or any(part.shape != forest.feature.shape for part in nodes)
            or forest.threshold.dtype not in (np.int32, np.float64)
        ):
            raise ValueError("its forest is malformed")
        count, leaf = len(forest.feature), forest.feature == LEAF
        onward = (forest.branch > np.arange(count)) & (forest.branch < count)
        valid = np.where(leaf, (forest.branch >= 0) & (forest.branch < classes), onward)
        valid &= (forest.feature >= LEAF) & (forest.feature < features)
        if not valid.all() or not ((forest.roots >= 0) & (forest.roots < count)).all():
            raise BoltearError("The model's forest is damaged. Copy the model file again, or retrain.")
        return forest

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"forest_{field.name}": getattr(self, field.name) for field in fields(self)}

    def votes(self, rows: np.ndarray, classes: int) -> np.ndarray:
        """Votes per row and class."""
        # scikit-learn rounds features to float32 before it compares them.
        rows = np.ascontiguousarray(rows, np.int32 if self.threshold.dtype == np.int32 else np.float32)
        votes = np.zeros((len(rows), classes), np.int32)
        _walk(self.roots, self.feature, self.threshold, self.branch, rows, votes)
        return votes


def _append_subtree(nodes: list[Any], tree: list[tuple[Any, ...]], node: int) -> None:
    left, right, feature, threshold, vote = tree[node]
    here = len(nodes)
    nodes.append((LEAF, 0.0, vote))
    if left == LEAF:
        return
    _append_subtree(nodes, tree, left)
    branch = len(nodes)
    _append_subtree(nodes, tree, right)
    if len(nodes) == here + 3 and nodes[-1] == nodes[-2]:
        nodes[here:] = nodes[-1:]
    else:
        nodes[here] = (feature, threshold, branch)


@compiled
def _walk(
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    branch: np.ndarray,
    rows: np.ndarray,
    votes: np.ndarray,
) -> None:
    for row in range(len(rows)):
        for node in roots:
            while feature[node] != LEAF:
                node = node + 1 if rows[row, feature[node]] <= threshold[node] else branch[node]
            votes[row, branch[node]] += 1
