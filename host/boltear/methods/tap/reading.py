"""What any recipe makes of a recording's taps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from boltear.methods.tap.levels import Levels
from boltear.methods.tap.taps import FEWEST_TAPS, Features, Sound

UNSURE = "unsure"
NO_SAY = -1  # in place of a tap's level
UNFAMILIAR = "the taps resemble nothing in training"
TOO_FEW_TAPS = f"fewer than {FEWEST_TAPS} good taps cannot pass a joint"


@dataclass(frozen=True, eq=False)
class Reading:
    """Levels are indices, loosest first. With no doubt, the verdict is the likeliest level."""

    tap_levels: np.ndarray
    doubt: str | None
    likeliest: int | None = None
    chance: float | None = None  # of the likeliest, if new joints are like those of training
    bounds: tuple[int, int] | None = None  # the loosest and the tightest level that it may be


class Recipe(Protocol):
    def measure(self, sound: Sound, time_s: np.ndarray, ring_s: float) -> Features:
        """The features of the taps at these times."""

    def read(self, features: Features, levels: Levels) -> Reading:
        """Judge one recording's taps."""

    def rehearse(self, features: Features, levels: int) -> None:
        """Raise an error if its arrays do not fit these features, or so many levels."""

    def describe(self, labels: Sequence[str]) -> list[dict[str, Any]]:
        """A row for each question that it asks."""

    def spectra(self) -> tuple[np.ndarray, np.ndarray]:
        """Frequencies, and how far each stands out in the mean training tap of each level."""

    def to_arrays(self) -> dict[str, np.ndarray]: ...


def disagreement(tap_levels: np.ndarray, levels: Levels) -> str:
    counts = np.bincount(tap_levels[tap_levels != NO_SAY])
    votes = (f"{count / counts.sum():.0%} {levels.names[at]}" for at, count in enumerate(counts) if count)
    return f"the taps disagree: {', '.join(votes)}"


def in_series(passed: np.ndarray) -> np.ndarray:
    """The chance of stopping at each of n + 1 places, from the chances of passing each of n tests."""
    reached = np.cumprod(np.pad(passed, ((0, 0), (1, 0)), constant_values=1), axis=1)
    return reached * np.pad(1 - passed, ((0, 0), (0, 1)), constant_values=1)
