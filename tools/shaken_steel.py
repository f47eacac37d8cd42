"""Real ringing with simulated shaking: hammer taps on a flange, added up at random. Only for testing."""

from pathlib import Path

import numpy as np

import boltear
from boltear.methods.tap.taps import Sound

RATE_HZ = 20_000
_TAP_SAMPLES, _LEAD_SAMPLES = 8000, 20


def taps_of(path: Path) -> list[np.ndarray]:
    """0.4 s from each tap of one recording."""
    recording = boltear.open_recording(path)
    sound = recording.mono(RATE_HZ)
    starts = np.maximum(Sound.of(recording).taps().time_s * RATE_HZ - _LEAD_SAMPLES, 0).astype(int)
    return [sound[start : start + _TAP_SAMPLES] for start in starts if start + _TAP_SAMPLES <= len(sound)]


def shaken(taps: list[np.ndarray], length_s: float, rng: np.random.Generator) -> np.ndarray:
    """15 to 60 a second, with 15% jitter and log-normal force, and a fifth left out."""
    count, gap, start = int(length_s * RATE_HZ), RATE_HZ / rng.uniform(15, 60), 0
    sound = np.zeros(count + _TAP_SAMPLES, np.float32)
    while start < count:
        if rng.random() > 0.2:
            sound[start : start + _TAP_SAMPLES] += taps[rng.integers(len(taps))] * rng.lognormal(0, 0.6)
        start += int(gap * max(rng.normal(1, 0.15), 0.1))
    return sound[:count]
