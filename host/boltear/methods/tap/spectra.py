"""Power spectra of stretches of taps, and the two views of them: broad bands, and lines."""

import numpy as np
import scipy

RATE_HZ = 16_000  # the lowest that the tap test takes
TOP_HZ = 7_200  # resamplers roll off above this
_FLOOR = 1e-10  # of a spectrum's peak: keeps the logarithm of digital silence finite


def power_spectra(clips: np.ndarray, size: int) -> np.ndarray:
    """One spectrum a row. The window is flat but for its ends, so that it does not hide the early ring."""
    ramp = np.hanning(2 * (clips.shape[1] // 10))
    window = np.insert(ramp, len(ramp) // 2, np.ones(clips.shape[1] - len(ramp)))
    power = np.abs(np.fft.rfft(clips * window, size)) ** 2
    return power + _FLOOR * power.max(axis=1, keepdims=True) + 1e-30


def band_means(spectra: np.ndarray, edges_hz: np.ndarray) -> np.ndarray:
    edges = np.round(edges_hz * (spectra.shape[1] - 1) * 2 / RATE_HZ).astype(int)
    return np.add.reduceat(spectra[:, : edges[-1]], edges[:-1], axis=1) / np.diff(edges)


def smoothed(spectra: np.ndarray, width_hz: float) -> np.ndarray:
    """The moving mean along each row."""
    reach = max(round(width_hz * (spectra.shape[1] - 1) / RATE_HZ), 1)
    return scipy.ndimage.uniform_filter1d(spectra, 2 * reach + 1, mode="mirror")


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)
