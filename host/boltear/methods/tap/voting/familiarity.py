"""Whether a tap resembles the training taps of its level. A classifier gives a level to any sound at all."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from boltear.methods.tap.folds import Origins
from boltear.methods.tap.taps import Features, rows
from boltear.methods.tap.voting.modes import Modes

_GROUPS = ("balance", "sharpness", "attack", "damping", "ring time")
_LEAST_SD_DB = 1.0  # so that near copies in training do not make every new tap strange
_DISTANCE_MARGIN, _DISTANCE_FLOOR = 1.25, 2.0
_MATCH_SHARE = 0.4  # of the usual match


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Two tests, with limits from held-out training taps: the shape of the sound, and its modes.

    Where the training joints do not share their modes, the second limit comes out low.
    """

    means: np.ndarray  # by level and feature
    scale: np.ndarray  # by feature
    lines: np.ndarray  # by level and frequency
    most_distance: float
    least_match: np.ndarray  # by level

    @classmethod
    def fit(cls, features: Features, origins: Origins, seed: int) -> Self:
        level = origins.level
        distance, match = np.zeros((2, len(level)))
        for held in origins.held_out(seed)[1]:
            others = cls._without_limits(rows(features, ~held), level[~held])
            distance[held], match[held] = others._compare(rows(features, held), level[held])
        return replace(
            cls._without_limits(features, level),
            most_distance=max(_DISTANCE_MARGIN * float(np.quantile(distance, 0.95)), _DISTANCE_FLOOR),
            least_match=np.array([_least_match(match[level == index]) for index in np.unique(level)]),
        )

    def resembles(self, features: Features, level: np.ndarray) -> np.ndarray:
        distance, match = self._compare(features, level)
        return (distance <= self.most_distance) & (match >= self.least_match[level])

    @classmethod
    def _without_limits(cls, features: Features, level: np.ndarray) -> Self:
        values, members = _columns(features), [level == index for index in np.unique(level)]
        means = np.array([values[taps].mean(axis=0) for taps in members])
        lines = np.array([features["lines"][taps].mean(axis=0) for taps in members])
        # Each group of features counts alike, however many it has.
        widths = [features[name].shape[1] for name in _GROUPS]
        sd = np.maximum((values - means[level]).std(axis=0), _LEAST_SD_DB)
        scale = sd * np.sqrt(np.repeat(widths, widths) * len(_GROUPS))
        return cls(means, scale, lines, np.inf, np.full(len(members), -np.inf))

    def _compare(self, features: Features, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each tap's distance from its level, in standard deviations, and the match of their modes."""
        match = np.zeros(len(level))
        for index in np.unique(level):
            match[level == index] = self._modes[index].compare(features["lines"][level == index])[1]
        return np.linalg.norm((_columns(features) - self.means[level]) / self.scale, axis=1), match

    @cached_property
    def _modes(self) -> list[Modes]:
        return [Modes(lines) for lines in self.lines]


def _columns(features: Features) -> np.ndarray:
    return np.hstack([features[name] for name in _GROUPS])


def _least_match(matches: np.ndarray) -> float:
    """Well below the usual match, and lower still where the joints scatter."""
    low, usual = np.quantile(matches, [0.05, 0.5])
    return float(min(_MATCH_SHARE * usual, low - (usual - low) / 2))
