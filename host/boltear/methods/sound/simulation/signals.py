"""The parts that simulated sounds are made of. Each is one scene long, and joins up with its own start."""

import numpy as np
from numpy.random import Generator
from scipy.fft import irfft, rfft

from boltear_core.framing import RATE_HZ

SAMPLES = 81_920  # of a scene: about four seconds, and quick to transform
SECONDS = SAMPLES / RATE_HZ
RESPONSE_SAMPLES = 16_384
TIME_S = np.arange(SAMPLES, dtype=np.float32) / RATE_HZ
BINS_HZ = np.fft.rfftfreq(SAMPLES, 1 / RATE_HZ).astype(np.float32)

_HALF_OCTAVES = 2 * np.log2(np.maximum(BINS_HZ, 40) / 40)
_KNOT = np.minimum(_HALF_OCTAVES.astype(int), 15)
_KNOT_BINS = np.bincount(_KNOT)
_PAST_KNOT = (_HALF_OCTAVES - _KNOT).astype(np.float32)
_ENDING = np.minimum(1, np.arange(RESPONSE_SAMPLES, dtype=np.float32)[::-1] / 3000)


def between(rng: Generator, low: float, high: float) -> float:
    """Each octave of the range is as likely as the next."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit(sound: np.ndarray) -> np.ndarray:
    """With no mean, and a power of one."""
    sound = sound - sound.mean()
    return (sound / (np.sqrt((sound * sound).mean()) + 1e-12)).astype(np.float32, copy=False)


def at_peak(sound: np.ndarray, peak_dbfs: float) -> np.ndarray:
    return sound * np.float32(10 ** (peak_dbfs / 20) / (np.abs(sound).max() + 1e-12))


def noise(rng: Generator, shape: int | tuple[int, int] = SAMPLES) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def wander(rng: Generator, rate_hz: float) -> np.ndarray:
    """A slow random curve of about unit size."""
    turns = rng.normal(size=int(rate_hz * SECONDS) + 2)
    return np.interp(TIME_S, np.linspace(0, SECONDS, len(turns)), turns).astype(np.float32)


def decay(time_s: float, samples: int = RESPONSE_SAMPLES) -> np.ndarray:
    return np.exp(-np.minimum(TIME_S[:samples] / np.float32(time_s), 40)) * _ENDING[-samples:]


def spectrum(sound: np.ndarray) -> np.ndarray:
    return rfft(sound, SAMPLES)


def filtered(sound: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return irfft(spectrum(sound) * gains)


def colour(rng: Generator, lowest_slope_db: float, highest_slope_db: float, ripple_db: float) -> np.ndarray:
    """Gains by bin: a tilt in dB an octave above a random corner, with broad bumps."""
    above = np.maximum(np.linspace(0, 8, 17) - rng.uniform(2, 6.5), 0)
    gains_db = rng.uniform(lowest_slope_db, highest_slope_db) * above + rng.normal(0, ripple_db, 17)
    gains = (10 ** ((gains_db - gains_db.max()) / 20)).astype(np.float32)
    return gains[:-1].repeat(_KNOT_BINS) + _PAST_KNOT * np.diff(gains).repeat(_KNOT_BINS)


def muffling(corner_hz: float) -> np.ndarray:
    """Gains by bin, which fall by 12 dB an octave above the corner."""
    return 1 / (1 + (BINS_HZ / corner_hz) ** 2)


def room(rng: Generator, chance: float) -> np.ndarray:
    """Gains by bin: with this chance, a few early echoes and a tail that may be louder than the source."""
    if rng.random() > chance:
        return np.ones(1, np.float32)
    response = noise(rng, RESPONSE_SAMPLES) * decay(between(rng, 0.015, 0.2))
    response *= between(rng, 0.2, 3) / np.linalg.norm(response)
    response[: rng.integers(20, 300)] = 0
    response[0] = 1
    response[rng.integers(10, 400, 3)] += rng.uniform(-0.5, 0.5, 3)
    return spectrum(response)


def comb(rng: Generator) -> np.ndarray:
    """Gains by bin: echoes from surfaces within a metre, which give every sound the same lasting pattern."""
    response, count = np.zeros(256, np.float32), rng.integers(1, 6)
    response[0] = 1
    response[np.exp(rng.uniform(np.log(4), np.log(120), count)).astype(int)] += rng.uniform(-0.9, 0.9, count)
    return spectrum(response)
