"""The field recipe: from the loosest level up, ask "is it tighter than this?" of several physical cues.

Each cue scores a tap near -1 for no and +1 for yes. Its weight is what its scores were worth on training
joints that it had not been fitted to, so a cue that only tells joints apart gets none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from boltear.methods.tap import stored
from boltear.methods.tap.folds import Origins, in_series, logistic_weights, sigmoid
from boltear.methods.tap.modes import SHIFTS, Modes
from boltear.methods.tap.taps import Features, rows

PROFILES = ("balance", "sharpness", "attack", "damping", "ring time", "line pattern")
CUES = (*PROFILES, "line shift")

_SHRINKAGE = 3.0  # heavy: a few joints cannot show how features vary together
_LEAST_SD = 0.05  # dB
_SCORE_LIMIT = 1.5  # no single cue, however far out, may shout down the rest
_LEAST_SHIFT = 1e-4


@dataclass(frozen=True, eq=False)
class Profile:
    """A shrunk linear discriminant over one group of features."""

    direction: np.ndarray
    offset: float

    @classmethod
    def fit(cls, values: np.ndarray, tighter: np.ndarray) -> Self:
        means = np.array([values[~tighter].mean(axis=0), values[tighter].mean(axis=0)])
        residuals = values - means[tighter.astype(int)]
        sd = np.maximum(residuals.std(axis=0), _LEAST_SD)
        residuals, gap = residuals / sd, (means[1] - means[0]) / sd
        direction = np.linalg.solve(residuals.T @ residuals / len(values) + _SHRINKAGE * np.eye(len(sd)), gap)
        direction *= 2 / max(gap @ direction, 1e-9) / sd
        return cls(direction, float(means.mean(axis=0) @ direction))

    def score(self, values: np.ndarray) -> np.ndarray:
        return values @ self.direction - self.offset


@dataclass(frozen=True, eq=False)
class LineShift:
    """How far a tap's modes lie above those of the training taps. Only a rise can mean tighter."""

    reference: np.ndarray  # the mean lines
    threshold: float
    scale: float
    least_match: float  # below this, a tap has other modes than the reference, and their shift means nothing
    most_shift: float  # preload never raised the modes this far in training, so size or temperature did

    @classmethod
    def fit(cls, lines: np.ndarray, tighter: np.ndarray) -> Self:
        reference = lines.mean(axis=0)
        shift, match = Modes(reference).compare(lines)
        scale = max(float(np.median(shift[tighter]) - np.median(shift[~tighter])) / 2, _LEAST_SHIFT)
        # Stiffness saturates, so looser joints scatter more. Split the gap between the near edges.
        threshold = (np.quantile(shift[~tighter], 0.9) + np.quantile(shift[tighter], 0.1)) / 2
        most_shift = min(np.quantile(shift[tighter], 0.9) + 2 * scale, SHIFTS[-2])  # one level further up
        return cls(reference, float(threshold), scale, float(np.median(match[tighter])) / 2, most_shift)

    def score(self, lines: np.ndarray) -> np.ndarray:
        shift, match = self._modes.compare(lines)
        comparable = (match >= self.least_match) & (shift < SHIFTS[-1])
        return np.where(comparable, (shift - self.threshold) / self.scale, 0)

    def explains(self, lines: np.ndarray) -> np.ndarray:
        """Whether each tap has the training joints' modes, where preload could have put them."""
        shift, match = self._modes.compare(lines)
        return (match >= self.least_match) & (shift <= self.most_shift)

    @cached_property
    def _modes(self) -> Modes:
        return Modes(self.reference)


@dataclass(frozen=True, eq=False)
class Cues:
    profiles: Sequence[Profile]
    shift: LineShift

    @classmethod
    def fit(cls, features: Features, tighter: np.ndarray) -> Self:
        profiles = [Profile.fit(features[name], tighter) for name in PROFILES]
        return cls(profiles, LineShift.fit(features["lines"], tighter))

    def scores(self, features: Features) -> np.ndarray:
        """One column for each of CUES."""
        columns = [cue.score(features[name]) for name, cue in zip(PROFILES, self.profiles, strict=True)]
        columns.append(self.shift.score(features["lines"]))
        return np.column_stack(columns).clip(-_SCORE_LIMIT, _SCORE_LIMIT)


@dataclass(frozen=True, eq=False)
class FieldSeries:
    steps: Sequence[Cues]  # step k: tighter than level k?
    weights: np.ndarray  # by step and cue

    @classmethod
    def fit(cls, features: Features, origins: Origins, seed: int) -> Self:
        steps, weights = [], []
        for level in range(origins.level.max()):
            reached = origins.level >= level
            taps, known = rows(features, reached), origins[reached]
            tighter = known.level > level
            scores = np.zeros((len(tighter), len(CUES)))
            for held in known.held_out(seed)[1]:
                scores[held] = Cues.fit(rows(taps, ~held), tighter[~held]).scores(rows(taps, held))
            weights.append(logistic_weights(scores, tighter, known.recording))
            steps.append(Cues.fit(taps, tighter))
        return cls(steps, np.array(weights))

    def predict(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Each tap's level, and its chances by level."""
        chances = self._chances([step.scores(features) for step in self.steps])
        return chances.argmax(axis=1), chances

    def vouches(self, features: Features, level: np.ndarray) -> np.ndarray:
        """Whether each tap keeps its level when a shift that preload cannot explain counts against it."""
        scores = [step.scores(features) for step in self.steps]
        for step, each in zip(self.steps, scores, strict=True):
            each[~step.shift.explains(features["lines"]), CUES.index("line shift")] = -_SCORE_LIMIT
        return self._chances(scores).argmax(axis=1) >= level

    def deciding_shifts(self) -> dict[int, float]:
        """The shift between the two sides, for each step in which it is the heaviest cue."""
        decides = self.weights.argmax(axis=1) == CUES.index("line shift")
        return {level: 2 * float(step.shift.scale) for level, step in enumerate(self.steps) if decides[level]}

    def _chances(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        log_odds = [each @ weights for each, weights in zip(scores, self.weights, strict=True)]
        # Each step was calibrated at even odds, but has several levels on its tighter side.
        tighter_levels = np.arange(len(self.steps), 0, -1)
        return in_series(sigmoid(np.column_stack(log_odds) + np.log(tighter_levels)))

    def describe(self, labels: Sequence[str]) -> list[dict[str, Any]]:
        return [
            {"question": f"tighter than {label}?", **dict(zip(CUES, weights.round(2).tolist(), strict=True))}
            for label, weights in zip(labels, self.weights, strict=False)
        ]

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"weights": self.weights}
        for index, step in enumerate(self.steps):
            for name, cue in zip(CUES, [*step.profiles, step.shift], strict=True):
                arrays |= stored.to_arrays(_prefix(index, name), cue)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], levels: int) -> Self:
        steps = [
            Cues(
                [stored.from_arrays(_prefix(index, name), Profile, arrays) for name in PROFILES],
                stored.from_arrays(_prefix(index, CUES[-1]), LineShift, arrays),
            )
            for index in range(levels - 1)
        ]
        return cls(steps, arrays["weights"])


def _prefix(step: int, cue: str) -> str:
    return f"step{step}_{cue.replace(' ', '_')}"
