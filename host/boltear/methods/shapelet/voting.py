"""From features to each class's share of the vote: a forest and, in the field recipe, a linear model too."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltear.learning.forest import Forest
from boltear.methods import Recipe
from boltear.methods.shapelet.quality import ROUNDING

TREES = 200
_RIDGE_PER_FEATURE = 0.05


@dataclass(frozen=True, eq=False)
class Voter:
    classes: int
    forest: Forest
    linear: np.ndarray | None  # (features + 1, classes): weights, then the constant

    def shares(self, features: np.ndarray) -> np.ndarray:
        """(records, classes), from (records, features). Each row adds up to 1."""
        shares = self.forest.votes(features, self.classes) / len(self.forest.roots)
        if self.linear is not None:
            shares += np.clip(features @ self.linear[:-1] + self.linear[-1], 0, 1)
        return shares / shares.sum(axis=1, keepdims=True)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.forest.to_arrays() | ({} if self.linear is None else {"linear": self.linear})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], features: int, classes: int, recipe: str) -> Self:
        linear = arrays["linear"].astype(float, casting="safe") if recipe == "field" else None
        if linear is not None and (linear.shape != (features + 1, classes) or not np.isfinite(linear).all()):
            raise ValueError("its weights do not fit its features and labels")
        forest = Forest.from_arrays(arrays, features, classes)
        if forest.threshold.dtype != np.float64:
            raise ValueError("its forest is malformed")
        return cls(classes, forest, linear)


def fit(
    features: np.ndarray, truth: np.ndarray, classes: int, recipe: Recipe, seed: int, trees: int
) -> tuple[Voter, np.ndarray]:
    """A voter for (records, features), and each feature's share of its decisions."""
    import sklearn
    from sklearn.linear_model import Ridge
    from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

    features, random = np.asfortranarray(features, np.float32), np.random.RandomState(seed)
    # How many records a state has says how easy it was to record, not how likely it is.
    balance = len(truth) / len(set(truth)) / np.bincount(truth)[truth]
    grown = []
    # On a few records, scikit-learn's forests spend most of their time checking input for each tree.
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(trees):
            if recipe == "paper":
                tree = DecisionTreeClassifier(max_features="sqrt", random_state=random)
                weights = np.bincount(random.randint(len(truth), size=len(truth)), minlength=len(truth))
            else:
                tree, weights = ExtraTreeClassifier(max_features=0.1, random_state=random), balance
            grown.append(tree.fit(features, truth, weights, check_input=False))
    influence = _as_shares(np.sum([tree.tree_.compute_feature_importances() for tree in grown], axis=0))
    if recipe == "paper":
        return Voter(classes, Forest.from_sklearn(grown), None), influence

    # A forest finds the few features that matter. A linear model adds up many that each matter a little.
    mean, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float) + ROUNDING
    ridge = Ridge(_RIDGE_PER_FEATURE * features.shape[1])
    ridge.fit((features - mean) / spread, np.eye(classes)[truth], balance)
    slopes = ridge.coef_.T / spread[:, None]
    linear = np.vstack([slopes, ridge.intercept_ - mean @ slopes])
    influence = (influence + _as_shares(np.abs(ridge.coef_).sum(axis=0))) / 2
    return Voter(classes, Forest.from_sklearn(grown), linear), influence


def _as_shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / (amounts.sum() or 1)
