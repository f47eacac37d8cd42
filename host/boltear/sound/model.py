"""What a sound model holds, and how it is kept in the model file."""

from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, field, replace
from functools import cached_property
from math import log
from typing import Any, Self

import numpy as np

from boltear.learning.forest import Forest
from boltear.model_file import Model, validating
from boltear.sound.frames import Frames, FrameStream
from boltear.sound.tables import FEATURES, MODE_BINS, build_tables
from boltear_core import resonances
from boltear_core.events import MAX_WINDOW
from boltear_core.features import Tables
from boltear_core.framing import HOP, RATE_HZ

NEVER = 2**28  # a threshold that no evidence reaches
NARROW, SQUEEZED = "narrow", "squeezed"  # sound that has had a low sample rate, or a low bit rate


@dataclass(frozen=True, eq=False)
class FrameForest:
    """A gate, some features, and a forest that votes on each frame that passes."""

    labels: tuple[str, ...]
    features: tuple[str, ...]
    gate_margin: int  # over the running background, as log2 of energy in Q8
    forest: Forest
    modes: tuple[int, ...] = ()  # the target's resonances, for the `modes` features
    pattern: tuple[int, ...] = ()  # and for the `match` features

    @cached_property
    def tables(self) -> Tables:
        return build_tables(self.features, self.modes, self.pattern)

    @property
    def trees(self) -> int:
        return len(self.forest.roots)

    def stream(self) -> FrameStream:
        return FrameStream(self.tables, self.gate_margin)

    def votes(self, frames: Frames) -> np.ndarray:
        """Votes per frame and label; none where the gate is shut."""
        return self.forest.votes(frames.features, len(self.labels)) * frames.gate_open[:, None]


@dataclass(frozen=True)
class EventRule:
    """See boltear_core.events. Scores are sums of votes over the window."""

    window_frames: int
    onset_score: int
    sustain_score: int
    hold_frames: int
    lasting_onset: int = 0
    # With these, each kind of evidence has its own `voters` among the trees:
    voters: int = 0
    lasting_shift: int = 0
    lasting_sustain: int = 0
    lasting_floor: int = 0
    faint_onset: int = 0


def similar_label(target: str) -> str:
    """The alarm's name for sound that is like the target, whatever its resonances."""
    return f"like {target}"


@dataclass(frozen=True, eq=False)
class SoundModel:
    alarm: FrameForest  # what a node runs
    target: str
    rule: EventRule
    naming: FrameForest | None = None  # tells the other sounds apart for `classify`, if `alarm` does not
    channel: str | None = None  # the one that it was trained on, if the user chose one
    lean: Mapping[str, "SoundModel"] = field(default_factory=dict)  # in its place, for NARROW or SQUEEZED

    @property
    def target_index(self) -> int:
        return self.alarm.labels.index(self.target)

    @property
    def rule_words(self) -> tuple[int, ...]:
        """The rule as the event kernel reads it."""
        labels, similar = self.alarm.labels, similar_label(self.target)
        places = self.target_index, labels.index(similar) if similar in labels else -1
        words = astuple(self.rule)
        if not self.rule.voters:
            return *words[:5], self.alarm.trees, *places
        return *words[:6], *places, *words[6:9], 0, self.rule.faint_onset

    @property
    def format(self) -> int:
        """Of its model file and its bundle: the oldest that can hold it."""
        return 2 if self.rule.voters or self.alarm.tables.order else 1

    @property
    def shortest_s(self) -> float:
        """The least sound in which it could hear the target."""
        frames = self.rule.onset_score / self.alarm.trees
        if self.rule.voters:
            share = min(self.rule.lasting_onset / (256 * self.rule.voters), 0.99)
            frames = min(
                self.rule.onset_score / self.rule.voters, -log(1 - share) * 2**self.rule.lasting_shift
            )
        return (frames + 2) * HOP / RATE_HZ

    def to_model(self, recipe: str, labels: tuple[str, ...], notes: dict[str, Any]) -> Model:
        """`notes` are further settings, such as the board that it was sized for."""
        rule = dict(list(asdict(self.rule).items())[: None if self.rule.voters else 5])
        settings = {**notes, "target": self.target, "rule": rule}
        settings |= {"channel": self.channel} if self.channel else {}
        settings |= {f"{name}_rule": asdict(lean.rule) for name, lean in self.lean.items()}
        arrays: dict[str, np.ndarray] = {}
        forests = {"alarm": self.alarm, "naming": self.naming} | {k: v.alarm for k, v in self.lean.items()}
        for name, part in forests.items():
            if part:
                settings[name] = {
                    "labels": list(part.labels),
                    "features": list(part.features),
                    "gate_margin": part.gate_margin,
                    "modes": list(part.modes),
                    **({"pattern": list(part.pattern)} if part.pattern else {}),
                }
                arrays |= {f"{name}_{key}": array for key, array in part.forest.to_arrays().items()}
        return Model("sound", recipe, labels, settings, arrays, self.format)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        settings = model.settings

        def stored(forest: str, rule: str) -> Any:
            sound = cls(_stored_forest(model, forest), settings["target"], _stored_rule(settings[rule]))
            if sound.target not in sound.alarm.labels or sound.target not in model.labels:
                raise ValueError("its target is not among its labels")
            return sound

        with validating(model):
            return replace(
                stored("alarm", "rule"),
                naming=_stored_forest(model, "naming") if "naming" in settings else None,
                channel=str(settings["channel"]) if settings.get("channel") else None,
                lean={name: stored(name, f"{name}_rule") for name in (NARROW, SQUEEZED) if name in settings},
            )


def _stored_rule(stored: dict[str, Any]) -> EventRule:
    rule = EventRule(**{name: int(value) for name, value in stored.items()})
    in_range = all(0 <= word <= NEVER for word in astuple(rule)) and rule.lasting_shift < 12
    if not in_range or not 0 < rule.window_frames <= MAX_WINDOW:
        raise ValueError("its event rule cannot be run")
    return rule


def _stored_forest(model: Model, name: str) -> FrameForest:
    stored = model.settings[name]
    labels, features = tuple(stored["labels"]), tuple(stored["features"])
    if not set(features) <= set(FEATURES) or len(set(features)) != len(features):
        raise ValueError("it names unknown features")
    modes, pattern = tuple(map(int, stored["modes"])), tuple(map(int, stored.get("pattern", ())))
    lengths = range(0, (2 + resonances.MOST_DISMISSED) * resonances.BINS, resonances.BINS)
    if len(modes) not in (0, MODE_BINS) or len(pattern) not in lengths:
        raise ValueError("its pattern of resonances has the wrong length")
    arrays = {key.removeprefix(f"{name}_"): array for key, array in model.arrays.items()}
    forest = Forest.from_arrays(arrays, len(features), len(labels))
    if forest.threshold.dtype != np.int32:
        raise ValueError("its forest is malformed")
    return FrameForest(labels, features, int(stored["gate_margin"]), forest, modes, pattern)
