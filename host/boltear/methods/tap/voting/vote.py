"""From each tap's level to the recording's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from boltear.methods.tap import stored
from boltear.methods.tap.field.changes import MOST_SHIFT
from boltear.methods.tap.folds import Origins
from boltear.methods.tap.levels import Levels
from boltear.methods.tap.paper.recipe import PaperSeries
from boltear.methods.tap.reading import NO_SAY, TOO_FEW_TAPS, UNFAMILIAR, Reading, disagreement
from boltear.methods.tap.spectra import RATE_HZ
from boltear.methods.tap.taps import FEWEST_TAPS, LONGEST_RING_S, Features, Sound
from boltear.methods.tap.voting import profiles
from boltear.methods.tap.voting.familiarity import Familiarity
from boltear.methods.tap.voting.format1 import Format1Series

_LEAST_AGREEMENT = 2 / 3
_LEAST_CONFIDENCE = 0.6
_MOST_LOOSE = 0.2  # passing a loose joint is the costly mistake, so less doubt than usual is enough
_SHIFT_ALONE = "only its pitch says tighter, as cold would: train the model again"


@dataclass(frozen=True, eq=False)
class Voting:
    series: Format1Series | PaperSeries
    familiarity: Familiarity
    format1: bool = False  # such a model passes a joint on one tap, and guards only the loosest level

    @classmethod
    def fit(cls, features: Features, origins: Origins, seed: int) -> Self:
        return cls(PaperSeries.fit(features, origins, seed), Familiarity.fit(features, origins, seed))

    def measure(self, sound: Sound, time_s: np.ndarray, ring_s: float) -> Features:
        if isinstance(self.series, PaperSeries):
            return measure_for_paper(sound, time_s, ring_s)
        # Several of these cues follow the pitch, so hear each tap again as the warmest steel would ring.
        slower = 1 - MOST_SHIFT
        warm = _profiles(replace(sound, rate_hz=sound.rate_hz * slower), time_s / slower, ring_s)
        return _profiles(sound, time_s, ring_s) | {"warm level": self.series.predict(warm)[0]}

    def read(self, features: Features, levels: Levels) -> Reading:
        """Only taps that resemble training have a say."""
        tap_levels, tap_chances = self.series.predict(features)
        counted = self.familiarity.resembles(features, tap_levels)
        if isinstance(self.series, Format1Series):
            counted &= self.series.vouches(features, tap_levels)
        tap_levels = np.where(counted, tap_levels, NO_SAY)
        if counted.sum() <= len(counted) / 2:
            return Reading(tap_levels, UNFAMILIAR)
        chances = tap_chances[counted].mean(axis=0)
        shares = np.bincount(tap_levels[counted], minlength=len(chances)) / counted.sum()
        best = int(np.lexsort((chances, shares))[-1])
        likely = np.flatnonzero(np.maximum(chances, shares) >= _MOST_LOOSE).tolist()
        doubt = self._doubt(best, chances, likely, levels)
        if shares[best] < _LEAST_AGREEMENT:
            doubt = disagreement(tap_levels, levels)
        least, most = (best, best) if doubt is None else (0, len(chances) - 1)
        if isinstance(self.series, Format1Series):
            warm = int(np.quantile(features["warm level"][counted], 1 - _LEAST_AGREEMENT, method="lower"))
            if warm < least:
                return Reading(tap_levels, _SHIFT_ALONE, best, None, (warm, most))
        if counted.sum() < FEWEST_TAPS and not self.format1 and (least or not levels.loosest_first):
            least, doubt = 0, TOO_FEW_TAPS
        return Reading(tap_levels, doubt, best, float(chances[best]), (least, most))

    def _doubt(self, best: int, chances: np.ndarray, likely: list[int], levels: Levels) -> str | None:
        for level in likely:
            looser = level < (min(best, 1) if self.format1 else best)
            # Where the order is unknown, any other level may be the loose one.
            if looser or (level != best and not levels.loosest_first):
                return f"it may be {levels.names[level]}"
        if chances[best] < _LEAST_CONFIDENCE:
            rival = next(level for level in np.argsort(-chances) if level != best)
            return f"it may be {levels.names[rival]}"
        return None

    def rehearse(self, features: Features, levels: int) -> None:
        if {len(self.familiarity.means), len(self.familiarity.lines), len(self.familiarity.least_match)} != {
            levels
        }:
            raise ValueError("its arrays do not fit its labels")
        self.series.predict(features)
        for level in range(levels):
            self.familiarity.resembles(features, np.array([level]))

    def describe(self, labels: Sequence[str]) -> list[dict[str, Any]]:
        return self.series.describe(labels)

    def spectra(self) -> tuple[np.ndarray, np.ndarray]:
        return profiles.LINE_HZ, self.familiarity.lines

    def to_arrays(self) -> dict[str, np.ndarray]:
        assert isinstance(self.series, PaperSeries)
        return self.series.to_arrays() | stored.to_arrays("familiarity", self.familiarity)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], levels: int, paper: bool, format1: bool) -> Self:
        series = (PaperSeries if paper else Format1Series).from_arrays(arrays, levels)
        return cls(series, stored.from_arrays("familiarity", Familiarity, arrays), format1)


def measure_for_paper(sound: Sound, time_s: np.ndarray, ring_s: float) -> Features:
    """The paper recipe needs the profiles too, since familiarity rests on them."""
    return _profiles(sound, time_s, ring_s) | PaperSeries.measure(sound, time_s)


def _profiles(sound: Sound, time_s: np.ndarray, ring_s: float) -> Features:
    return profiles.measure(sound.clips(time_s, LONGEST_RING_S, RATE_HZ), ring_s)
