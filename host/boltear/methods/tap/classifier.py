"""From a recording's taps to its verdict."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from boltear.errors import BoltearError
from boltear.methods import Verdict
from boltear.methods.tap import field_features, paper_features, stored
from boltear.methods.tap.familiarity import Familiarity
from boltear.methods.tap.field import FieldSeries
from boltear.methods.tap.folds import Origins
from boltear.methods.tap.levels import Levels
from boltear.methods.tap.paper import PaperSeries
from boltear.methods.tap.taps import Features, Taps, read_taps
from boltear.model_file import Model

if TYPE_CHECKING:
    from boltear.recordings import Recording

UNSURE = "unsure"

_FORMAT = 1  # of the features and arrays: raise it when either changes meaning
_SERIES: dict[str, type[FieldSeries] | type[PaperSeries]] = {"field": FieldSeries, "paper": PaperSeries}
_LEAST_AGREEMENT = 2 / 3
_LEAST_CONFIDENCE = 0.6
_MOST_LOOSE = 0.2  # passing a loose joint is the costly mistake, so less doubt than usual is enough


def measure(recording: "Recording", taps: Taps, recipe: str, ring_s: float) -> Features:
    """The field features are measured for either recipe, since familiarity rests on them."""
    features = field_features.measure(taps.clips, ring_s)
    if recipe == "paper":
        features |= paper_features.measure(recording.mono(paper_features.RATE_HZ), taps.time_s)
    return features


@dataclass(frozen=True, eq=False)
class Classifier:
    recipe: str
    levels: Levels
    ring_s: float  # how much of each tap it listens to
    series: FieldSeries | PaperSeries
    familiarity: Familiarity
    channel: str | None = None  # the one chosen for training: another microphone gives other verdicts

    @classmethod
    def fit(
        cls, recipe: str, levels: Levels, ring_s: float, features: Features, origins: Origins, seed: int
    ) -> Self:
        series = _SERIES[recipe].fit(features, origins, seed)
        return cls(recipe, levels, ring_s, series, Familiarity.fit(features, origins, seed))

    def to_model(self, joints: list[str]) -> Model:
        settings = {
            "tap_format": _FORMAT,
            "loosest_first": self.levels.loosest_first,
            "ring_s": self.ring_s,
            "channel": self.channel,
            "joints": joints,
        }
        arrays = self.series.to_arrays() | stored.to_arrays("familiarity", self.familiarity)
        return Model("tap", self.recipe, self.levels.names, settings, arrays)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        if model.settings.get("tap_format") != _FORMAT:
            raise BoltearError("Another version of boltear trained this tap model. Train it again.")
        try:
            return cls(
                model.recipe,
                Levels(model.labels, model.settings["loosest_first"]),
                model.settings["ring_s"],
                _SERIES[model.recipe].from_arrays(model.arrays, len(model.labels)),
                stored.from_arrays("familiarity", Familiarity, model.arrays),
                model.settings["channel"],
            )
        except KeyError as error:
            raise BoltearError(f"The tap model lacks {error}. Copy the file again, or retrain.") from error

    def heard_in(self, recording: "Recording") -> "Recording":
        return recording.preferring(self.channel)

    def classify(self, recording: "Recording") -> Verdict:
        recording = self.heard_in(recording)
        taps = read_taps(recording)
        return self.judge(taps.time_s, taps.clear_s, measure(recording, taps, self.recipe, self.ring_s))

    def judge(self, time_s: np.ndarray, clear_s: np.ndarray, features: Features) -> Verdict:
        """Only taps that ring out and resemble training have a say. The others are listed as unsure."""
        clear = clear_s >= self.ring_s
        tap_levels, tap_chances = self.series.predict(features)
        counted = clear & self.familiarity.resembles(features, tap_levels)
        if isinstance(self.series, FieldSeries):
            counted &= self.series.vouches(features, tap_levels)
        taps = [
            {"time_s": round(float(time), 3), "label": self.levels.names[level] if counts else UNSURE}
            for time, level, counts in zip(time_s, tap_levels, counted, strict=True)
        ]
        likeliest, confidence = None, None
        doubt: str | None
        if not clear.any():
            doubt = f"each tap is cut short: let it ring for {self.ring_s:g} s"
        elif counted.sum() <= clear.sum() / 2:
            doubt = "the taps resemble nothing in training"
        else:
            chances = tap_chances[counted].mean(axis=0)
            shares = np.bincount(tap_levels[counted], minlength=len(chances)) / counted.sum()
            best = int(np.lexsort((chances, shares))[-1])
            likeliest, confidence = self.levels.names[best], round(float(chances[best]), 3)
            doubt = self._doubt(best, chances, shares)
        details = {"likeliest": likeliest, "doubt": doubt, "taps": taps}
        return Verdict(likeliest if likeliest and not doubt else UNSURE, confidence, details)

    def _doubt(self, best: int, chances: np.ndarray, shares: np.ndarray) -> str | None:
        names = self.levels.names
        if shares[best] < _LEAST_AGREEMENT:
            votes = (f"{share:.0%} {name}" for name, share in zip(names, shares, strict=True) if share)
            return f"the taps disagree: {', '.join(votes)}"
        # Where the order is unknown, any other level may be the loose one.
        for level in [0] if self.levels.loosest_first else range(len(names)):
            if level != best and max(chances[level], shares[level]) >= _MOST_LOOSE:
                return f"it may be {names[level]}"
        if chances[best] < _LEAST_CONFIDENCE:
            rival = next(level for level in np.argsort(-chances) if level != best)
            return f"it may be {names[rival]}"
        return None
