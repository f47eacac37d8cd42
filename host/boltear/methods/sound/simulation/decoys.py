"""Synthetic sounds that share something with a rattle but are not one.

No site's recordings hold every sound that its node will meet. These teach the forest that brightness, a
sudden start, a lone knock or a ringing tone is not enough by itself.
"""

from collections.abc import Callable

import numpy as np
from scipy.signal import oaconvolve

from boltear.methods.sound.simulation.mixtures import SCENE_SAMPLES, coloured
from boltear_core.framing import RATE_HZ

_TIME_S = np.arange(SCENE_SAMPLES, dtype=np.float32) / RATE_HZ


def decoy(rng: np.random.Generator) -> np.ndarray:
    kinds: list[Callable[[np.random.Generator], np.ndarray]] = [_knocks, _knocks, _hiss, _patter, _tones]
    sound = kinds[rng.integers(len(kinds))](rng).astype(np.float32)
    return coloured(sound, rng.uniform(-6, 6), rng.uniform(1, 7), rng)


def _spread(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _noise(rng: np.random.Generator, samples: int = SCENE_SAMPLES) -> np.ndarray:
    return rng.standard_normal(samples, np.float32)


def _knocks(rng: np.random.Generator) -> np.ndarray:
    """Separate ringing impacts, each perhaps with a bounce or two: a latch, a ratchet, drips on steel."""
    strikes = np.zeros(SCENE_SAMPLES, np.float32)
    period_s = _spread(rng, 0.2, 1.2)
    bounces_s = np.r_[0, rng.uniform(0.004, 0.05, rng.integers(4))]
    for time_s in np.arange(rng.uniform(0, period_s), _TIME_S[-1] - 0.1, period_s):
        places = ((time_s + bounces_s + rng.uniform(0, 0.02)) * RATE_HZ).astype(int)
        strikes[places] = rng.uniform(0.3, 1, len(places))
    time_s = _TIME_S[: RATE_HZ // 2]
    ring = np.exp(-time_s / _spread(rng, 0.002, 0.04))
    room = _spread(rng, 0.01, 0.3) * np.exp(-time_s / _spread(rng, 0.02, 0.12))
    return oaconvolve(strikes, _noise(rng, len(time_s)) * (ring + room))[:SCENE_SAMPLES]


def _swell(rng: np.random.Generator) -> np.ndarray:
    """An envelope: steady, throbbing, or in bursts."""
    wave = np.sin(2 * np.pi * (_spread(rng, 0.3, 30) * _TIME_S + rng.random()))
    if rng.random() < 0.5:
        return 1 + rng.random() * wave
    return np.clip((wave - rng.uniform(-0.5, 0.8)) * _spread(rng, 1, 30), 0, 1)


def _hiss(rng: np.random.Generator) -> np.ndarray:
    """Air, spray, a rotor."""
    return _noise(rng) * _swell(rng)


def _patter(rng: np.random.Generator) -> np.ndarray:
    """Many clicks that each sound different, so that no modes persist: hail, gravel, fire."""
    clicks = (rng.random(SCENE_SAMPLES) < _spread(rng, 4, 300) / RATE_HZ) * rng.exponential(1, SCENE_SAMPLES)
    decay = np.exp(-_TIME_S[:2000] / _spread(rng, 0.0005, 0.015))
    return _noise(rng) * oaconvolve(clicks.astype(np.float32), decay)[:SCENE_SAMPLES]


def _tones(rng: np.random.Generator) -> np.ndarray:
    """A harmonic buzz that may glide, with some breath: a motor, a horn, an animal."""
    glide = _spread(rng, 0.001, 0.3) * np.sin(2 * np.pi * (_spread(rng, 0.2, 6) * _TIME_S + rng.random()))
    cycles = np.cumsum(_spread(rng, 50, 1500) * (1 + glide)) / RATE_HZ
    pulses = np.exp(-(cycles % 1) * _spread(rng, 3, 40))
    return (pulses - pulses.mean() + _spread(rng, 0.01, 1) * pulses * _noise(rng)) * _swell(rng)
