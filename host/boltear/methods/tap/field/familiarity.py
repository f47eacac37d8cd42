"""Whether a recording is of the kind that the model was trained on. Cues give a level to any sound at all."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltear.methods.tap.folds import members
from boltear.methods.tap.reading import UNFAMILIAR
from boltear.methods.tap.spectra import unit_rows
from boltear.methods.tap.taps import Features

_MASKED_MARGIN = 0.15


@dataclass(frozen=True, eq=False)
class Likeness:
    """The usual sound of each level."""

    patterns: np.ndarray
    modes: np.ndarray
    balances: np.ndarray

    @classmethod
    def fit(cls, features: Features, level: np.ndarray) -> Self:
        patterns, modes, balances = (
            np.array([features[name][rows].mean(axis=0) for rows in members(level)])
            for name in ("pattern", "modes", "balance")
        )
        return cls(unit_rows(patterns), unit_rows(modes), balances)

    def match(self, features: Features) -> np.ndarray:
        """By row and level: the correlation of their broad patterns, and that of their single modes."""
        return np.stack([features["pattern"] @ self.patterns.T, features["modes"] @ self.modes.T], axis=-1)

    def colour_db(self, balance: np.ndarray) -> np.ndarray:
        """How far a balance of bass and treble lies from that of the nearest level."""
        return (balance[..., None, :] - self.balances).std(axis=-1).min(axis=-1)


@dataclass(frozen=True, eq=False)
class Limits:
    """Somewhat beyond what held-out joints reached, in all their changed copies."""

    least_match: np.ndarray  # by level, for each of the two correlations
    most_colour_db: float
    most_masked: float

    @classmethod
    def fit(
        cls, match: np.ndarray, colour_db: np.ndarray, masked: np.ndarray, level: np.ndarray, joints: int
    ) -> Self:
        """The fewer the joints, the less they show of how the next may differ."""
        share = joints / (joints + 2)
        low = np.array([np.quantile(match[level == at, at], 0.05, axis=0) for at in range(match.shape[1])])
        return cls(
            low - (1 - share) * np.abs(low),
            float(np.quantile(colour_db, 0.95)) / share,
            float(np.quantile(masked, 0.95)) + _MASKED_MARGIN,
        )

    def kindred(self, match: np.ndarray) -> np.ndarray:
        """Whether each tap could be a tap on such a joint at all, and no knock or voice."""
        least = self.least_match[:, 0]
        return (match[..., 0] >= least - np.abs(least) / 2).any(axis=1)

    def doubt(self, likeness: Likeness, features: Features, level: int) -> str | None:
        if np.median(features["masked"]) > self.most_masked:
            return "the background is louder than in training"
        if (likeness.match(features)[:, level].mean(axis=0) < self.least_match[level]).any():
            return UNFAMILIAR
        if likeness.colour_db(features["balance"].mean(axis=0)) > self.most_colour_db:
            return "the phone or hammer sounds unlike training"
        return None
