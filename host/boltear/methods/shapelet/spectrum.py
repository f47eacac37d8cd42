"""Spectral features: how a record's power is shared among bands, and where in each band it lies."""

from typing import NamedTuple

import numpy as np
import scipy.fft

from boltear.methods.shapelet.records import Records

MEASURES = ("power", "centre", "power against the other channels", "centre against the other channels")
MAX_DIVISION = 1024
_FLOOR = 1e-12  # of a record's power
_TAPER = 0.01  # of the record, at each end: stops leakage, and spares a blow near the start


class Band(NamedTuple):
    """What one feature measures. Frequencies are in cycles a sample."""

    measure: str
    channel: int
    low: float
    high: float


def finest_division(samples: int) -> int:
    """Into how many steps records of this length let the spectrum be cut: a power of two."""
    return 1 << (max(8, min(samples // 4, 128), min(samples // 64, MAX_DIVISION)).bit_length() - 1)


def bands(channels: int, finest: int) -> list[Band]:
    """The meaning of each column of `features`."""
    return [
        Band(measure, channel, max(step - 1, 0) / steps / 2, min(step + 1, steps) / steps / 2)
        for measure in MEASURES[: 2 if channels == 1 else 4]
        for steps in divisions(finest)
        for step in range(steps + 1)
        for channel in range(channels)
    ]


def features(records: Records, finest: int) -> np.ndarray:
    """A row for each record. No channel's offset or gain changes it."""
    rows = []
    for record in range(len(records)):
        shares = power_shares(np.stack([channel[record] for channel in records.channels], axis=1), finest)
        levels = (band_measures(shares, steps) for steps in divisions(finest))
        power, centre = map(np.concatenate, zip(*levels, strict=True))
        measures = [power, centre]
        if len(records.channels) > 1:
            # What the channels share at a frequency is the excitation's doing. The rest is the structure's.
            ratios = np.log(shares + _FLOOR)
            ratios -= ratios.mean(axis=1, keepdims=True)
            ratios -= ratios.mean(axis=0)
            ratio = np.concatenate([_band_means(ratios, steps) for steps in divisions(finest)])
            measures += [ratio, centre - centre.mean(axis=1, keepdims=True)]
        rows.append(np.ravel(measures).astype(np.float32))
    return np.array(rows)


def power_shares(values: np.ndarray, finest: int) -> np.ndarray:
    """The periodogram of (samples, channels), with a total of 1 in each channel."""
    samples = len(values)
    from_end = np.minimum(np.arange(samples), np.arange(samples)[::-1]) + 1
    taper = np.sin(np.pi / 2 * np.minimum(from_end / (_TAPER * samples), 1)) ** 2
    size = 2 * scipy.fft.next_fast_len(max(-(-samples // 2), 32, 2 * finest), real=True)
    power = np.abs(scipy.fft.rfft((values - values.mean(axis=0)) * taper[:, None], size, axis=0)) ** 2
    return power / np.maximum(power.sum(axis=0), np.finfo(float).tiny)


def band_measures(shares: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The log power of `steps` + 1 triangular bands, and each one's centre of power, from -1 to 1."""
    edges, rise = _steps(len(shares), steps)
    power = _band_sums(shares * rise, shares * (1 - rise), edges) + _FLOOR
    arch = shares * (rise * (1 - rise))
    return np.log(power), _band_sums(-arch, arch, edges) / power


def _band_means(values: np.ndarray, steps: int) -> np.ndarray:
    edges, rise = _steps(len(values), steps)
    return _band_sums(values * rise, values * (1 - rise), edges) / _band_sums(rise, 1 - rise, edges)


def _steps(bins: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The first bin of each step, and how far along its step each bin is."""
    place = np.linspace(0, steps, bins)
    step = np.minimum(place.astype(int), steps - 1)
    return np.searchsorted(step, np.arange(steps)), (place - step)[:, None]


def _band_sums(rising: np.ndarray, falling: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A band rises over the step below its middle, and falls over the step above."""
    sums = np.zeros((len(edges) + 1, rising.shape[1]))
    sums[1:] += np.add.reduceat(rising, edges)
    sums[:-1] += np.add.reduceat(falling, edges)
    return sums


def divisions(finest: int) -> list[int]:
    return [1 << bits for bits in range(2, finest.bit_length())]
