"""From a recording to its verdict, by any recipe."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from boltear.errors import BoltearError
from boltear.methods import Verdict
from boltear.methods.tap.field.recipe import FieldRecipe
from boltear.methods.tap.levels import Levels
from boltear.methods.tap.reading import NO_SAY, UNSURE, Reading, Recipe
from boltear.methods.tap.spectra import RATE_HZ
from boltear.methods.tap.taps import LONGEST_RING_S, SHORTEST_RING_S, Features, Sound, Taps, rows
from boltear.methods.tap.voting.vote import Voting
from boltear.model_file import Model, validating

if TYPE_CHECKING:
    from boltear.recordings import Recording

_FORMAT = 2  # of the features and arrays: raise it when either changes meaning


@dataclass(frozen=True, eq=False)
class Classifier:
    recipe_name: str
    recipe: Recipe
    levels: Levels
    ring_s: float  # how much of each tap it listens to
    joints_a_level: int | None  # the fewest that any level was trained on. Format 1 does not say
    channel: str | None = None  # the one chosen for training: another microphone gives other verdicts
    joints: tuple[str, ...] = ()  # the names of those trained on

    def to_model(self) -> Model:
        settings = {
            "tap_format": _FORMAT,
            "loosest_first": self.levels.loosest_first,
            "ring_s": self.ring_s,
            "channel": self.channel,
            "joints": list(self.joints),
            "joints_a_level": self.joints_a_level,
        }
        return Model("tap", self.recipe_name, self.levels.names, settings, self.recipe.to_arrays(), format=2)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        with validating(model):
            settings, version = model.settings, model.settings["tap_format"]
            if version > _FORMAT:
                raise BoltearError("A newer boltear trained this tap model. Upgrade boltear.")
            _check(model)
            classifier = cls(
                model.recipe,
                _recipe(model, format1=version == 1),
                Levels(model.labels, settings["loosest_first"]),
                settings["ring_s"],
                settings["joints_a_level"] if version > 1 else None,
                settings["channel"],
                tuple(settings["joints"]),
            )
            classifier._rehearse()
            return classifier

    def _rehearse(self) -> None:
        """Use every array once, on made-up taps, so that any that does not fit fails here and not later."""
        noise = np.random.default_rng(0).normal(size=RATE_HZ // 2).astype(np.float32)
        features = self.recipe.measure(Sound("noise", noise, RATE_HZ), np.array([0.1]), self.ring_s)
        with np.errstate(divide="raise", invalid="raise"):
            self.recipe.rehearse(features, len(self.levels.names))
        self.recipe.describe(self.levels.names)

    def heard_in(self, recording: "Recording") -> "Recording":
        return recording.preferring(self.channel)

    def classify(self, recording: "Recording") -> Verdict:
        sound = Sound.of(self.heard_in(recording))
        taps = sound.taps()
        return self.judge(taps, self.recipe.measure(sound, taps.time_s, self.ring_s))

    def judge(self, taps: Taps, features: Features) -> Verdict:
        """A tap that is cut short has no say, and is listed as unsure."""
        clear, tap_levels = taps.clear_s >= self.ring_s, np.full(len(taps.time_s), NO_SAY)
        if clear.any():
            reading = self.recipe.read(rows(features, clear), self.levels)
            tap_levels[clear] = reading.tap_levels
        else:
            reading = Reading(tap_levels, f"each tap is cut short: let it ring for {self.ring_s:g} s")
        names = self.levels.names
        likeliest = None if reading.likeliest is None else names[reading.likeliest]
        least, most = (self.levels.loosest_first and reading.bounds) or (0, len(names) - 1)
        details = {
            "likeliest": likeliest,
            "doubt": reading.doubt,
            "taps": [
                {"time_s": round(float(time_s), 3), "label": UNSURE if level == NO_SAY else names[level]}
                for time_s, level in zip(taps.time_s, tap_levels, strict=True)
            ],
            "at_least": names[least] if least else None,
            "at_most": names[most] if most < len(names) - 1 else None,
        }
        label = likeliest if likeliest and not reading.doubt else UNSURE
        return Verdict(label, None if reading.chance is None else self._confidence(reading.chance), details)

    def _confidence(self, chance: float) -> float:
        """After n joints that were alike, the next is like them with a chance of (n + 1) / (n + 2)."""
        joints = self.joints_a_level
        return round(chance if joints is None else chance * (joints + 1) / (joints + 2), 3)


def _recipe(model: Model, format1: bool) -> Recipe:
    if model.recipe == "field" and not format1:
        return FieldRecipe.from_arrays(model.arrays, len(model.labels))
    return Voting.from_arrays(model.arrays, len(model.labels), model.recipe == "paper", format1)


def _check(model: Model) -> None:
    settings: dict[str, Any] = model.settings
    sound = {
        "recipe": model.recipe in ("field", "paper"),
        "labels": len(model.labels) > 1 and UNSURE not in model.labels,
        "tap_format": settings["tap_format"] in range(1, _FORMAT + 1),
        "loosest_first": isinstance(settings["loosest_first"], bool),
        "ring_s": SHORTEST_RING_S <= settings["ring_s"] <= LONGEST_RING_S,
        "channel": isinstance(settings["channel"], str | None),
        "joints": all(isinstance(name, str) for name in settings["joints"]),
        "joints_a_level": settings.get("joints_a_level", 1) >= 1,
        **{f"array {name}": np.isfinite(array).all() for name, array in model.arrays.items()},
    }
    for name, is_sound in sound.items():
        if not is_sound:
            raise ValueError(f"its {name} is not valid")
