"""Forests of a chosen size, for tests and benchmarks of exported code."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from boltear.forest import Forest


def grown_forest(rows: np.ndarray, trees: int, leaves: int, classes: int) -> Forest:
    """Fitted to integer `rows`, with made-up classes that are noisy enough to use every leaf."""
    rng = np.random.default_rng(0)
    scores = (rows - rows.mean(0)) / (rows.std(0) + 1) @ rng.normal(size=(rows.shape[1], classes))
    scores = (scores - scores.mean(0)) / scores.std(0) + rng.normal(0, 0.7, scores.shape)
    fitted = RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0)
    return Forest.from_sklearn(fitted.fit(rows, scores.argmax(1)).estimators_, integer=True)
