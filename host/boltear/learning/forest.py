"""A decision forest as plain arrays: what a model file stores, and what the workstation walks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from boltear.compiler.code import LANES
from boltear.compiler.primitives import collect, copy, lane_bits, own_bit, spread
from boltear.compiler.program import Laned, Program, aligned
from boltear.errors import BoltearError
from boltear_core.host import ptr32

LEAF = -1
_MOST = 2**31 - 1
_TOGETHER = 32
_GROUPS = _TOGETHER // LANES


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

    def vetoed(self, column: int, above: int, first_tree: int = 0) -> Self:
        """Each tree from that one on first tests the column, and votes for class 0 if it is above this."""
        kept = slice(self.roots[first_tree])
        nodes = [*zip(self.feature[kept], self.threshold[kept], self.branch[kept], strict=True)]
        for root, end in pairwise([*self.roots[first_tree:].tolist(), len(self.feature)]):
            moved, own = len(nodes) + 1 - root, slice(root, end)
            branch = self.branch[own] + moved * (self.feature[own] != LEAF)
            nodes.append((column, above, end + moved))
            nodes += [*zip(self.feature[own], self.threshold[own], branch, strict=True), (LEAF, 0, 0)]
        feature, threshold, branch = np.array(nodes, np.int32).T.copy()
        grown = np.maximum(np.arange(len(self.roots), dtype=np.int32) - first_tree, 0)
        return type(self)(self.roots + 2 * grown, feature, threshold, branch)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"forest_{field.name}": getattr(self, field.name) for field in fields(self)}

    def votes(self, rows: np.ndarray, classes: int) -> np.ndarray:
        """Votes per row and class."""
        # scikit-learn rounds features to float32 before it compares them.
        if self.threshold.dtype != np.int32:
            rows = np.ascontiguousarray(rows, np.float32)
            rows = np.where(np.isnan(rows), _MOST, _ranks(rows))
        rows, votes = np.ascontiguousarray(rows, np.int32), np.empty((len(rows), classes), np.int32)
        columns = rows.shape[1]
        spare, waiting = aligned(_TOGETHER * (columns + classes + LANES)), aligned(2 * _TOGETHER)
        scratch = Laned(_GROUPS * columns), Laned(_GROUPS * classes), spare, waiting
        _walk(self._trees, rows, columns, votes, classes, scratch)
        return votes

    @cached_property
    def _trees(self) -> tuple[np.ndarray, ...]:
        """With integers for thresholds."""
        threshold = self.threshold
        if threshold.dtype != np.int32:
            with np.errstate(over="ignore"):
                nearest = threshold.astype(np.float32)
            threshold = np.where(np.isnan(threshold), -_MOST, _ranks(nearest) - (nearest > threshold))
        parts = self.roots, self.feature, threshold, self.branch
        return tuple(np.ascontiguousarray(part, np.int32) for part in parts)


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


def _ranks(values: np.ndarray) -> np.ndarray:
    """Integers in the same order as these float32 values."""
    bits = values.view(np.int32)
    return np.where(bits < 0, -(bits & _MOST), bits)


@Program
def _walk(trees: Any, rows: ptr32, columns: int, votes: ptr32, classes: int, scratch: Any) -> None:
    """A kernel. Rows go down each tree 32 at a time, as a bit each, since neighbours mostly go one way."""
    values, counts, spare, waiting = scratch
    for first in range(0, len(rows), _TOGETHER):
        count = min(_TOGETHER, len(rows) - first)
        copy(spare, int(rows) + 4 * columns * first, columns * count)  # `spread` reads past the end
        for group in range(_GROUPS):
            spread(
                int(values) + 4 * columns * group, int(spare) + 4 * columns * LANES * group, columns, columns
            )
        for word in range(_GROUPS * classes):
            counts[word] = 0
        for tree in range(len(trees[0])):
            _descend(trees, trees[0][tree], values, columns, counts, classes, waiting)
        for group in range(_GROUPS):
            collect(spare, classes + LANES, int(counts) + 4 * classes * group, classes)
            for lane in range(min(LANES, count - LANES * group)):
                row = int(votes) + 4 * classes * (first + LANES * group + lane)
                copy(row, int(spare) + 4 * (classes + LANES) * lane, classes)


def _descend(
    trees: Any, node: int, values: ptr32, columns: int, counts: ptr32, classes: int, waiting: ptr32
) -> None:
    """`here` has the rows at `node`. Where they part, some wait their turn, so fewer than 32 sets ever do."""
    _, feature, threshold, branch = trees
    here, depth = -1, 0
    while True:
        if feature[node] == LEAF:
            for group in range(_GROUPS):
                counts[branch[node] + classes * group] += own_bit(here >> LANES * group)
            if depth == 0:
                return
            depth -= 2
            node, here = waiting[depth], waiting[depth + 1]
        else:
            greater = 0
            for group in range(_GROUPS):
                value = values[feature[node] + columns * group]
                greater |= lane_bits(value > threshold[node]) << LANES * group
            greater &= here
            waiting[depth], waiting[depth + 1] = branch[node], greater
            depth += 2 if greater != 0 and greater != here else 0
            node = branch[node] if greater == here else node + 1
            if greater != here:
                here ^= greater
