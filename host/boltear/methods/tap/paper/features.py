"""The paper's signal chain: denoising, end points, B-spline smoothing, energy entropy and MFCCs."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltear.learning.mel import mel_filters
from boltear.methods.tap.taps import Features

RATE_HZ = 44_100
MFCCS = 12
SPLINE_POINTS = 10  # for each sample

_THRESHOLD_SD = 0.3
_WINDOW = round(0.034 * RATE_HZ)
_LONGEST = 2 * RATE_HZ  # over steady noise, the last tap would run to the end of the recording
_SPLINE_BASIS = np.array([[1, -2, 1], [-2, 2, 0], [1, 1, 0]]) / 2
_FRAME, _HOP, _MEL_BANDS, _PRE_EMPHASIS = 1024, 512, 26, 0.97


def measure(signal: np.ndarray, times_s: np.ndarray) -> Features:
    """The features of the taps at `times_s`, in a signal at RATE_HZ."""
    entropies, cepstra = [], []
    for smooth in smoothed_taps(signal, times_s):
        entropies.append(entropy_indices(cee_curve(smooth)))
        cepstra.append(mfccs(smooth[SPLINE_POINTS // 2 :: SPLINE_POINTS]))
    return {"entropy": np.array(entropies), "mfcc": np.array(cepstra)}


def smoothed_taps(signal: np.ndarray, times_s: np.ndarray) -> Iterator[np.ndarray]:
    """Each tap, denoised and cut at its end points, at SPLINE_POINTS times the rate."""
    quiet = denoised(signal)
    for start, end in end_points(quiet, np.round(times_s * RATE_HZ).astype(int)):
        yield b_spline(quiet[start:end])


def denoised(signal: np.ndarray) -> np.ndarray:
    """Equation 1, in standard deviations: a threshold of 0.3 variances would move with the gain."""
    standard = (signal - signal.mean()) / signal.std()
    return np.where(np.abs(standard) > _THRESHOLD_SD, standard, 0)


def end_points(quiet: np.ndarray, onsets: np.ndarray) -> list[tuple[int, int]]:
    """Equation 2: a sound is a run of windows that are not all zero.

    Runs without an onset are dropped, and a run with several is split, as when taps ring into each other.
    """
    sounding = np.logical_or.reduceat(quiet != 0, np.arange(0, len(quiet), _WINDOW))
    silences = np.append(np.flatnonzero(~sounding) * _WINDOW, len(quiet))
    spans = []
    for onset, following in zip(onsets, [*onsets[1:], len(quiet)], strict=True):
        start = min(onset + int((quiet[onset : onset + _WINDOW] != 0).argmax()), len(quiet) - 2)
        end = min(silences[np.searchsorted(silences, start + 2)], following, start + _LONGEST)
        spans.append((int(start), int(end)))
    return spans


def b_spline(points: np.ndarray) -> np.ndarray:
    """Equation 3, with a point added in line at each end, so that the curve spans the data."""
    extended = np.pad(points, 1, "reflect", reflect_type="odd")
    blend = np.vander(np.arange(SPLINE_POINTS) / SPLINE_POINTS, 3) @ _SPLINE_BASIS
    return (np.ascontiguousarray(sliding_window_view(extended, 3)) @ blend.T.astype(points.dtype)).ravel()


def cee_curve(tap: np.ndarray) -> np.ndarray:
    """Cumulative energy entropy, in bits: the running sum of -p log2 p over each sample's share of energy."""
    share = tap**2
    share /= share.sum() + 1e-30
    return np.cumsum(-share * np.log2(share + 1e-30), dtype=float)


def entropy_indices(curve: np.ndarray) -> tuple[float, float]:
    """CEE, where the curve ends, and CEEM, its mean slope in bits a second up to 1 - 1/e of that."""
    knee = int(np.searchsorted(curve, (1 - 1 / math.e) * curve[-1]))
    return curve[-1], curve[knee] / (knee + 1) * RATE_HZ * SPLINE_POINTS


def mfccs(tap: np.ndarray) -> np.ndarray:
    """Coefficients 1 to 12, averaged over frames. Coefficient 0 is only the gain."""
    tap = np.pad(tap[1:] - _PRE_EMPHASIS * tap[:-1], (0, max(_FRAME + 1 - len(tap), 0)))
    power = np.abs(np.fft.rfft(sliding_window_view(tap, _FRAME)[::_HOP] * np.hamming(_FRAME))) ** 2
    energy = power @ _MEL_FILTERS.T
    return _DCT @ np.log(energy + 1e-10 * energy.max() + 1e-30).mean(axis=0)


_MEL_FILTERS = mel_filters(_MEL_BANDS, _FRAME, RATE_HZ)
_DCT = np.cos(np.outer(np.arange(1, MFCCS + 1), np.arange(_MEL_BANDS) + 0.5) * np.pi / _MEL_BANDS)
