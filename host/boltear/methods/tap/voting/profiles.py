"""The shape of a tap's sound: ratios and frequencies that follow from contact in the joint.

A loose joint rubs and rattles, which damps its modes and fills the gaps between them. More preload stiffens
the contact, which raises the modes.
"""

import numpy as np

from boltear.methods.tap.spectra import RATE_HZ, TOP_HZ, band_means, decibels, power_spectra, smoothed
from boltear.methods.tap.taps import Features

_FFT_SIZE = 8192
_BIN_HZ = RATE_HZ / _FFT_SIZE
_LINE_BINS = slice(round(400 / _BIN_HZ), round(TOP_HZ / _BIN_HZ))
LINE_HZ = np.arange(_FFT_SIZE)[_LINE_BINS] * _BIN_HZ

_STRIKE_S, _EARLY_S = 0.03, 0.12
_SETTLED_S = 0.05  # by now the strike's clipping and the phone's limiter have let go
_ENERGY_SHARES = np.array([0.25, 0.5, 0.75, 0.9])


def measure(clips: np.ndarray, ring_s: float) -> Features:
    """Measure the first `ring_s` of each clip."""

    def spectra(start_s: float, end_s: float) -> np.ndarray:
        return power_spectra(clips[:, round(start_s * RATE_HZ) : round(end_s * RATE_HZ)], _FFT_SIZE)

    whole = spectra(0, ring_s)
    strike_db, early_db, late_db = (
        _balance_db(spectra(*span_s), 400, 24)
        for span_s in ((0, _STRIKE_S), (_STRIKE_S, _EARLY_S), (_EARLY_S, ring_s))
    )
    edges_hz = np.geomspace(400, TOP_HZ, 13)
    lines = _lines(spectra(_SETTLED_S, ring_s))
    pattern_bins = np.searchsorted(LINE_HZ, np.geomspace(LINE_HZ[0], LINE_HZ[-1], 401))
    return {
        "balance": _balance_db(whole, 300, 40),
        # The mean power over its geometric mean: 2.5 dB for noise, and more as lines stand out.
        "sharpness": decibels(band_means(whole, edges_hz)) - band_means(decibels(whole), edges_hz),
        # Each band against the others, because a phone's gain control bends the decay of all alike.
        "attack": strike_db - early_db,
        "damping": early_db - late_db,
        "ring time": decibels(energy_times_s(clips[:, : round(ring_s * RATE_HZ)], _ENERGY_SHARES)),
        "line pattern": np.add.reduceat(lines, pattern_bins[:-1], axis=1) / np.diff(pattern_bins),
        "lines": lines.astype(np.float32),
    }


def energy_times_s(clips: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """When each clip has given off these shares of its energy. Differencing keeps rumble out of it."""
    energy = np.cumsum(np.diff(clips) ** 2, axis=1, dtype=float)
    return np.array([np.searchsorted(row, shares * row[-1]) + 1 for row in energy]) / RATE_HZ


def _balance_db(spectra: np.ndarray, lowest_hz: float, bands: int) -> np.ndarray:
    level_db = decibels(band_means(spectra, np.geomspace(lowest_hz, TOP_HZ, bands + 1)))
    return level_db - level_db.mean(axis=1, keepdims=True)


def _lines(spectra: np.ndarray) -> np.ndarray:
    """How far each frequency stands out from its surroundings, in decibel-like units.

    Smoothing takes out the room's ripple, which changes wherever the phone is held. The fourth root lets
    many modes count, where power would follow the strongest and a logarithm the noise.
    """
    height = smoothed(spectra, 16) ** 0.25
    height *= 10 / height[:, _LINE_BINS].mean(axis=1, keepdims=True)
    return (height - smoothed(height, 350))[:, _LINE_BINS]
