"""Cut, colour and mix recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import soxr
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from boltear_core.framing import HOP, RATE_HZ

if TYPE_CHECKING:
    from boltear.methods.sound.clips import Clip

SCENE_SAMPLES = 3 * RATE_HZ
_FADE_SAMPLES = 60
_TAKE_HOPS = 20  # a quarter of a second


@dataclass(frozen=True, eq=False)
class Scene:
    sound: np.ndarray
    target: slice | None = None  # the samples that hold the target
    retuned: bool = False


@dataclass(frozen=True, eq=False)
class Sources:
    """The sound of some groups. Scenes mix only within one Sources, so never across a split."""

    takes: list[np.ndarray]  # the stretches of the target's recordings in which it is heard
    noises: list["Clip"]
    _chances: np.ndarray  # of each noise: every label has the same, and within it every second

    @classmethod
    def of(cls, clips: Sequence["Clip"], target: str) -> Self:
        takes = [take for clip in clips if clip.label == target for take in _takes(clip.samples)]
        noises = [clip for clip in clips if clip.label != target]
        labels = np.unique([clip.label for clip in noises], return_inverse=True)[1]
        lengths = np.array([len(clip.samples) for clip in noises], float)
        chances = lengths / np.bincount(labels, lengths)[labels] if noises else lengths
        return cls(takes, noises, chances / (chances.sum() or 1))

    def target(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        lengths = np.array([len(take) for take in self.takes])
        return _joined(self.takes, lengths / lengths.sum(), samples, rng)

    def retuned_target(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        """The target with its resonances elsewhere: a stand-in for the same fault on another structure."""
        factor = rng.uniform(1.03, 1.25)
        return sped(self.target(int(samples * factor) + 2, rng), factor)[:samples]

    def noise(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        return _joined([clip.samples for clip in self.noises], self._chances, samples, rng)


def _takes(sound: np.ndarray) -> list[np.ndarray]:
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


def _joined(
    sounds: Sequence[np.ndarray], chances: np.ndarray, samples: int, rng: np.random.Generator
) -> np.ndarray:
    """A random stretch of one sound, continued with others at the same power if that one is too short."""
    parts = []
    while samples:
        sound = sounds[rng.choice(len(sounds), p=chances)]
        start = rng.integers(max(len(sound) - samples, 0) + 1)
        parts.append(_at_unit_power(sound[start : start + samples]))
        samples -= len(parts[-1])
    return np.concatenate(parts)


def _at_unit_power(sound: np.ndarray) -> np.ndarray:
    """The ends fade, so that a cut is not itself a click."""
    sound = (sound - sound.mean()) / np.float32(sound.std() + 1e-12)
    fade = np.sin(np.linspace(0, np.pi / 2, min(_FADE_SAMPLES, len(sound) // 2))) ** 2
    sound[: len(fade)] *= fade
    sound[len(sound) - len(fade) :] *= fade[::-1]
    return sound


def mixed(noise: np.ndarray, added: np.ndarray, start: int, snr_db: float) -> Scene:
    """The SNR compares the added sound's power while it lasts with that of the whole noise."""
    sound, added = _at_unit_power(noise), added[: len(noise) - start]
    sound[start : start + len(added)] += _at_unit_power(added) * 10 ** (snr_db / 20)
    return Scene(sound, slice(start, start + len(added)))


def at_peak(sound: np.ndarray, peak_dbfs: float) -> np.ndarray:
    return sound * np.float32(10 ** (peak_dbfs / 20) / (np.abs(sound).max() + 1e-12))


def coloured(sound: np.ndarray, slope_db: float, ripple_db: float, rng: np.random.Generator) -> np.ndarray:
    """Tilt by `slope_db` an octave above a random corner, and add broad bumps of about `ripple_db`."""
    size = next_fast_len(len(sound), real=True)
    octaves = np.linspace(0, 8, 13)
    gains_db = slope_db * np.maximum(octaves - rng.uniform(0, 5), 0) + rng.normal(0, ripple_db, len(octaves))
    gains_db = np.interp(rfftfreq(size, 1 / RATE_HZ), 40 * 2**octaves, gains_db - gains_db.max())
    gains = np.exp(gains_db.astype(np.float32) / 8.686)
    return irfft(rfft(sound, size) * gains, size)[: len(sound)]


def sped(sound: np.ndarray, factor: float) -> np.ndarray:
    """Faster and higher: a colder day, another engine's speed, another structure's resonances."""
    return soxr.resample(sound, RATE_HZ * factor, RATE_HZ, "MQ")
