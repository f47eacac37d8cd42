"""The features by their definition, in floating point with SciPy and PyWavelets: the kernels' oracle."""

import numpy as np
import pywt
from scipy.fft import dct, idct, rfft
from scipy.signal import get_window

from boltear.learning.mel import mel_filters
from boltear.sound.frames import FrameStream, to_words
from boltear.sound.tables import MELS, PAPER_FEATURES, build_tables
from boltear_core.framing import FRAME, RATE_HZ

FLOOR = 1e-6
DB_PER_UNIT = 10 * np.log10(2) / 256


def packet_energies(frames: np.ndarray) -> np.ndarray:
    packets = frames[:, None]
    for _ in range(4):
        halves = np.stack(pywt.dwt(packets, "db10", "periodization"), axis=2)
        packets = halves.reshape(len(frames), -1, halves.shape[-1])
    return (packets**2).sum(axis=-1)


def float_features_db(samples: np.ndarray) -> np.ndarray:
    """24 MFCCs and 16 shift-averaged packet ratios a frame."""
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), 512)[::256]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * get_window("hann", 512)
    energy = (frames**2).sum(axis=1, keepdims=True) + 1e-30
    mels = np.abs(rfft(frames)) ** 2 @ mel_filters(MELS, FRAME, RATE_HZ).T / 256
    packets = np.mean([packet_energies(np.roll(frames, shift, axis=1)) for shift in range(16)], axis=0)
    mfcc = dct(10 * np.log10(mels + FLOOR * energy), norm="ortho")
    return np.hstack([mfcc, 10 * np.log10(packets / energy + FLOOR)])


def errors_db(sound: np.ndarray) -> np.ndarray:
    """The kernels' error in each mel band and packet ratio, for each frame that is not silent."""
    frames = FrameStream(build_tables(PAPER_FEATURES)).feed(sound)
    error = frames.features * DB_PER_UNIT - float_features_db(to_words(sound) >> 16)
    return np.abs(np.hstack([idct(error[:, :MELS], norm="ortho"), error[:, MELS:]]))[frames.gate_open]
