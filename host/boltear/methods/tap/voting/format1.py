"""Field models of format 1, which can be used but no longer trained.

From the loosest level up, seven cues each score a tap near -1 for "no tighter" and +1 for "tighter". The last
is the rise of all its modes together, which cold steel also gives.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from boltear.methods.tap import stored
from boltear.methods.tap.reading import in_series
from boltear.methods.tap.taps import Features
from boltear.methods.tap.voting.modes import SHIFTS, Modes

_PROFILES = ("balance", "sharpness", "attack", "damping", "ring time", "line pattern")
_CUES = (*_PROFILES, "line shift")
_SCORE_LIMIT = 1.5  # no single cue, however far out, may shout down the rest


@dataclass(frozen=True, eq=False)
class _Profile:
    """A linear discriminant over one group of features."""

    direction: np.ndarray
    offset: float


@dataclass(frozen=True, eq=False)
class _LineShift:
    """How far a tap's modes lie above those of the training taps. Only a rise can mean tighter."""

    reference: np.ndarray  # the mean lines
    threshold: float
    scale: float
    least_match: float  # below this, a tap has other modes than the reference, and their shift means nothing
    most_shift: float  # preload never raised the modes this far in training, so size or temperature did

    def score(self, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And whether each tap has the training joints' modes, where preload could have put them."""
        shift, match = self._modes.compare(lines)
        comparable = (match >= self.least_match) & (shift < SHIFTS[-1])
        explained = (match >= self.least_match) & (shift <= self.most_shift)
        return np.where(comparable, (shift - self.threshold) / self.scale, 0), explained

    @cached_property
    def _modes(self) -> Modes:
        return Modes(self.reference)


@dataclass(frozen=True, eq=False)
class Format1Series:
    profiles: Sequence[Sequence[_Profile]]  # by step and cue. Step k: tighter than level k?
    shifts: Sequence[_LineShift]
    weights: np.ndarray  # by step and cue

    def predict(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Each tap's level, and its chances by level."""
        chances = self._chances(features, [cue.score(features["lines"])[0] for cue in self.shifts])
        return chances.argmax(axis=1), chances

    def vouches(self, features: Features, level: np.ndarray) -> np.ndarray:
        """Whether each tap keeps its level when a shift that preload cannot explain counts against it."""
        found = (cue.score(features["lines"]) for cue in self.shifts)
        shifts = [np.where(explained, score, -_SCORE_LIMIT) for score, explained in found]
        return self._chances(features, shifts).argmax(axis=1) >= level

    def _chances(self, features: Features, shifts: list[np.ndarray]) -> np.ndarray:
        log_odds = []
        for step, shift, weights in zip(self.profiles, shifts, self.weights, strict=True):
            scores = [
                features[name] @ cue.direction - cue.offset for name, cue in zip(_PROFILES, step, strict=True)
            ]
            log_odds.append(weights @ np.clip([*scores, shift], -_SCORE_LIMIT, _SCORE_LIMIT))
        # Each step was calibrated at even odds, but has several levels on its tighter side.
        tighter_levels = np.arange(len(log_odds), 0, -1)
        return in_series(scipy.special.expit(np.column_stack(log_odds) + np.log(tighter_levels)))

    def describe(self, labels: Sequence[str]) -> list[dict[str, Any]]:
        return [
            {"question": f"tighter than {label}?", **dict(zip(_CUES, weights.round(2).tolist(), strict=True))}
            for label, weights in zip(labels, self.weights, strict=False)
        ]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], levels: int) -> Self:
        steps = [[f"step{step}_{cue.replace(' ', '_')}" for cue in _CUES] for step in range(levels - 1)]
        return cls(
            [[stored.from_arrays(prefix, _Profile, arrays) for prefix in step[:-1]] for step in steps],
            [stored.from_arrays(step[-1], _LineShift, arrays) for step in steps],
            arrays["weights"],
        )
