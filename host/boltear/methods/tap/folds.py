"""Which taps to hold out together, and how to weigh and calibrate what held-out taps show."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from boltear.errors import BoltearError
from boltear.learning.splits import group_folds

Unit = Literal["joint", "recording", "tap"]
_FOLDS = 5
_PRIOR_SD = 3.0  # of a weight: a few recordings cannot justify certainty, however well they separate


@dataclass(frozen=True, eq=False)
class Origins:
    """For each tap, the index of its level, joint and recording."""

    level: np.ndarray
    joint: np.ndarray
    recording: np.ndarray

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(self.level[which], self.joint[which], self.recording[which])

    def held_out(
        self, seed: int, *, usable: np.ndarray | bool = True, least_taps: int = 1
    ) -> tuple[Unit, list[np.ndarray]]:
        """A mask for each fold, of the largest unit that leaves enough usable taps of every level."""
        units: dict[Unit, np.ndarray] = {
            "joint": self.joint,
            "recording": self.recording,
            "tap": np.arange(len(self.level)),
        }
        for unit, groups in units.items():
            fold = group_folds(self.level.tolist(), groups.tolist(), _FOLDS, seed)
            masks = [fold == index for index in np.unique(fold)]
            left = [self.level[~mask & usable] for mask in masks]
            if all((taps == level).sum() >= least_taps for taps in left for level in np.unique(self.level)):
                return unit, masks
        raise BoltearError("A level has too few taps to hold any out. Record more, about a second apart.")


def logistic_weights(
    scores: np.ndarray, truth: np.ndarray, recording: np.ndarray, least: float = 0.0
) -> np.ndarray:
    """Weights of at least `least` that turn columns of scores into the log odds of `truth`.

    Taps of one recording are near copies, so each recording counts once. The two sides count alike: how many
    loose joints were recorded for training says nothing of how many there are on site.
    """
    from scipy.optimize import minimize

    share = 1 / np.bincount(recording)[recording]
    share *= share.sum() / 2 / np.where(truth, share[truth].sum(), share[~truth].sum())
    margins = scores * np.where(truth, 1, -1)[:, None]

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margin = margins @ weights
        loss = share @ np.logaddexp(0, -margin) + weights @ weights / (2 * _PRIOR_SD**2)
        return loss, weights / _PRIOR_SD**2 - (share * sigmoid(-margin)) @ margins

    count = scores.shape[1]
    return minimize(cost, np.ones(count), jac=True, bounds=[(least, None)] * count).x


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2


def in_series(passed: np.ndarray) -> np.ndarray:
    """The chance of stopping at each of n + 1 places, from the chances of passing each of n tests."""
    reached = np.cumprod(np.pad(passed, ((0, 0), (1, 0)), constant_values=1), axis=1)
    return reached * np.pad(1 - passed, ((0, 0), (0, 1)), constant_values=1)
