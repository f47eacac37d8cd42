"""Forests and models of a chosen size, for tests and benchmarks of exported code. They detect nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from boltear.boards import Board
from boltear.learning.forest import Forest
from boltear.sound.model import SoundModel


def grown_forest(rows: np.ndarray, trees: int, leaves: int, classes: int) -> Forest:
    """Fitted to integer `rows`, with made-up classes that are noisy enough to use every leaf."""
    rng = np.random.default_rng(0)
    rows = np.resize(rows, (max(len(rows), 4000), rows.shape[1]))
    rows = rows + rng.integers(-20, 20, rows.shape)
    scores = (rows - rows.mean(0)) / rows.std(0) @ rng.normal(size=(rows.shape[1], classes))
    scores = (scores - scores.mean(0)) / scores.std(0) + rng.normal(0, 0.7, scores.shape)
    fitted = RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0)
    return Forest.from_sklearn(fitted.fit(rows, scores.argmax(1)).estimators_, integer=True)


def with_forest(
    model: SoundModel, sound: np.ndarray, labels: Sequence[str], trees: int, leaves: int
) -> SoundModel:
    """`model` with a forest grown on the features of `sound`. The last label is the target."""
    rows = replace(model.alarm, gate_margin=0).stream().feed(sound).features
    alarm = replace(model.alarm, labels=tuple(labels), forest=grown_forest(rows, trees, leaves, len(labels)))
    return SoundModel(alarm, labels[-1], model.rule)


def filling_budget(model: SoundModel, sound: np.ndarray, board: Board) -> SoundModel:
    """`model` with as many nodes as a trainer may give `board`, in big trees of eight classes."""
    nodes = board.max_nodes
    return with_forest(model, sound, [f"sound {n}" for n in range(8)], trees=12, leaves=nodes // 24)
