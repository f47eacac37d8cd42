"""Draw stretches of the user's own recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr
from numpy.random import Generator

from boltear.methods.sound.simulation.signals import unit
from boltear_core.framing import HOP, RATE_HZ

_TAKE_HOPS = 20  # a quarter of a second


@dataclass(frozen=True, eq=False)
class Sounds:
    """A long sound is drawn more often than a short one, but not in proportion: variety counts too."""

    sounds: Sequence[np.ndarray] = ()

    def __bool__(self) -> bool:
        return len(self.sounds) > 0

    @cached_property
    def _chances(self) -> np.ndarray:
        weights = np.sqrt([len(sound) for sound in self.sounds])
        return weights / weights.sum()

    def draw(self, rng: Generator, samples: int, speed: float = 1, *, mirror: bool = True) -> np.ndarray:
        """At unit power. A short sound is repeated: backwards in turn, which makes no click, or as it is."""
        sound = self.sounds[rng.choice(len(self.sounds), p=self._chances)]
        needed = samples if speed == 1 else int(samples * speed) + 8
        if len(sound) < needed:
            sound = np.resize(np.r_[sound, sound[::-1]] if mirror else sound, needed)
        start = rng.integers(len(sound) - needed + 1)
        sound = sound[start : start + needed]
        return unit(sound if speed == 1 else soxr.resample(sound, speed * RATE_HZ, RATE_HZ, "MQ")[:samples])


@dataclass(frozen=True, eq=False)
class Sources:
    """The sound of some groups. Scenes mix only within one Sources, so never across a split."""

    site: Sounds = Sounds()
    staged: Sounds = Sounds()  # the stretches of the target's recordings in which it is heard
    dismissed: Sounds = Sounds()  # sounds that raised an alarm, and that a person has called harmless


def takes_of(sound: np.ndarray) -> list[np.ndarray]:
    """Leave out lead-ins, tails and pauses: what is far under the loud parts, or near the quietest."""
    hops = len(sound) // HOP
    if hops <= 2 * _TAKE_HOPS:
        return [sound]
    # Differencing hides the hum of whatever shakes the structure.
    energy = np.diff(sound[: hops * HOP].reshape(hops, HOP)).var(axis=1)
    level_db = 10 * np.log10(np.convolve(energy, np.ones(_TAKE_HOPS), "valid") + 1e-20)
    quiet, loud = np.percentile(level_db, (10, 98))
    heard = level_db >= max(loud - 20, min(quiet + 6, loud - 8))
    starts, ends = np.flatnonzero(np.diff(np.r_[False, heard, False])).reshape(-1, 2).T
    # A window counts as soon as it touches the sound, so a take runs between the windows' middles.
    starts, ends = np.where(starts, starts + _TAKE_HOPS // 2, 0), ends + _TAKE_HOPS // 2
    return [sound[start * HOP : end * HOP] for start, end in zip(starts, ends, strict=True)]
