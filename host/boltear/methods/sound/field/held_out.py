"""Play the finished alarm some sound that had no say in it, and count what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boltear.methods.sound.classifier import OtherVotes
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.simulation.near_misses import open_air
from boltear.methods.sound.simulation.rattles import rattle
from boltear.methods.sound.simulation.scenes import Scene, mixed
from boltear.methods.sound.simulation.signals import SAMPLES, at_peak
from boltear.methods.sound.simulation.sources import Sounds, Sources
from boltear.sound.events import SoundEvent, find_events
from boltear.sound.model import SoundModel
from boltear_core.framing import RATE_HZ

SNRS_DB = (-5, 0, 5, 10, 20)
SIMULATED_S, STAGED_S = 3.0, 0.5
_LEAD_S = 0.8


@dataclass(frozen=True, eq=False)
class Scores:
    test: Sequence[Clip]  # the site's sound that was set aside
    false_events: Sequence[tuple[Clip, SoundEvent]]  # in that
    simulated: dict[int, float]  # the share found, by signal-to-noise ratio
    staged: dict[int, float]  # likewise, by forests that had not heard that group
    staged_heard: tuple[int, int]  # how many of how many staged recordings have an event
    called: dict[Clip, str]  # the label that `classify` gives each piece of the test part

    @property
    def minutes(self) -> float:
        return sum(clip.seconds for clip in self.test) / 60


def hear(model: SoundModel, clip: Clip) -> tuple[list[SoundEvent], str]:
    """Its events, and the label that `classify` would give it."""
    events, others = list(find_events(model, [clip.samples])), OtherVotes(model)
    others.hear(clip.samples)
    return events, others.verdict(events).label


def finds(model: SoundModel, sources: Sources, seed: Sequence[int]) -> list[bool]:
    """Whether it hears one rattle at each of SNRS_DB: a staged one if `sources` have any, or a simulated."""
    rng = np.random.default_rng(seed)
    background = sources.site.draw(rng, SAMPLES) if sources.site else open_air(rng)
    end_s = _LEAD_S + (STAGED_S if sources.staged else SIMULATED_S)
    span = slice(int(_LEAD_S * RATE_HZ), int(end_s * RATE_HZ))
    added = _staged(sources.staged, span, rng) if sources.staged else rattle(rng, _LEAD_S, end_s)
    return [_is_found(model, mixed(background, added, span, snr_db), end_s) for snr_db in SNRS_DB]


def _staged(sounds: Sounds, span: slice, rng: np.random.Generator) -> np.ndarray:
    added = np.zeros(SAMPLES, np.float32)
    added[span] = sounds.draw(rng, span.stop - span.start, mirror=False)
    return added


def _is_found(model: SoundModel, scene: Scene, end_s: float) -> bool:
    return any(
        e.start_s < end_s and e.end_s > _LEAD_S for e in find_events(model, [at_peak(scene.sound, -12)])
    )
