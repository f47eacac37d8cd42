"""Each cue's answer to "is it tighter than this level?": 0 for the training joints that were not, else 1."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from boltear.methods.tap.folds import Origins, members
from boltear.methods.tap.taps import Features

FITTED = ("lines", "strike", "pattern", "high pattern", "sharpness")
CUES = (*FITTED, "rise")


@dataclass(frozen=True, eq=False)
class Cue:
    """A linear score for each pair of levels, since a mode that rises with preload has no one frequency."""

    directions: np.ndarray  # by pair and feature
    offsets: np.ndarray  # by pair

    @classmethod
    def fit(cls, values: np.ndarray, origins: Origins, lines: bool) -> Self:
        """A feature counts by the gap that it leaves between the levels' joints, over its own scatter.

        For `lines`, only those count that the tighter joints have and the looser lack. Noise, clipping and a
        poor microphone can hide such a line, but cannot make one.
        """
        mean, spread, scatter = np.stack(
            [_statistics(values[rows], origins.joint[rows]) for rows in members(origins.level)], axis=1
        )
        low, high = mean - spread, mean + spread
        directions, offsets = [], []
        for level, tighter in combinations(range(len(mean)), 2):
            variance = scatter[level] + scatter[tighter]
            sd = np.sqrt(variance + variance.mean() + 1e-12)  # no feature is as steady as a few joints say
            gained = np.maximum(low[tighter] - high[: level + 1].max(axis=0), 0) / sd
            lost = np.maximum(low[: level + 1].min(axis=0) - high[tighter], 0) / sd
            direction = (gained**2 if lines else gained - lost) / sd
            offset = (mean[: level + 1] @ direction).max()
            gap = max(mean[tighter] @ direction - offset, 1e-9)
            directions.append(direction / gap)
            offsets.append(offset / gap)
        return cls(np.array(directions, np.float32), np.array(offsets, np.float32))

    def scores(self, values: np.ndarray, levels: int) -> np.ndarray:
        """By row and question: the best case for any tighter level."""
        looser = np.triu_indices(levels, 1)[0]
        pairs = values @ self.directions.T - self.offsets
        return np.column_stack([pairs[:, looser == level].max(axis=1) for level in range(levels - 1)])


def fit_cues(features: Features, origins: Origins) -> list[Cue]:
    return [Cue.fit(features[name], origins, name == "lines") for name in FITTED]


def cue_scores(cues: list[Cue], features: Features, levels: int) -> np.ndarray:
    """By row, question and cue. The rise needs no fit, since it can only grow with preload."""
    fitted = [cue.scores(features[name], levels) for name, cue in zip(FITTED, cues, strict=True)]
    return np.stack([*fitted, np.tile(features["rise"][:, None], levels - 1)], axis=-1)


def _statistics(values: np.ndarray, joint: np.ndarray) -> np.ndarray:
    """Of one level: the mean, the standard deviation between joints, and the variance of all rows."""
    means = np.array([values[rows].mean(axis=0) for rows in members(joint)])
    return np.array([means.mean(axis=0), means.std(axis=0), values.var(axis=0)])
