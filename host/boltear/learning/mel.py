"""The mel filterbank."""

import numpy as np


def mel_filters(bands: int, frame: int, rate_hz: float) -> np.ndarray:
    """Triangles of height one over a frame's FFT bins, evenly spaced in mel from 0 Hz to half the rate."""
    corners_hz = np.geomspace(700, 700 + rate_hz / 2, bands + 2) - 700
    bins_hz = np.fft.rfftfreq(frame, 1 / rate_hz)
    return np.array([np.interp(bins_hz, corners_hz[band : band + 3], (0, 1, 0)) for band in range(bands)])
