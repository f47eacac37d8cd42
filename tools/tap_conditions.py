"""What another day, phone or room does to a whole recording.

None of this is the code that training changes its copies with, and most of it goes further.
"""

import io
from collections.abc import Callable

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, iirpeak, lfilter, oaconvolve, sosfilt

RATE_HZ = 48_000
AS_RECORDED = "as recorded"

Change = Callable[[np.ndarray], tuple[np.ndarray, int]]  # from channels, loudest first, to a signal and rate


def band_passed(signal: np.ndarray, low_hz: float, high_hz: float, order: int) -> np.ndarray:
    return sosfilt(butter(order, (low_hz, high_hz), "bandpass", fs=RATE_HZ, output="sos"), signal)


def resonant(signal: np.ndarray, centre_hz: float) -> np.ndarray:
    """A peak of 12 dB with a Q of 4, as a phone's microphone port gives."""
    return signal + 3 * lfilter(*iirpeak(centre_hz, 4, fs=RATE_HZ), signal)


def gain_controlled(signal: np.ndarray) -> np.ndarray:
    """A compressor of 4 to 1, with a time constant of 50 ms."""
    share = 1 / (0.05 * RATE_HZ)
    power = lfilter([share], [1, share - 1], signal**2)
    return signal / (power + power.max() / 1000) ** 0.375


def reverberant(signal: np.ndarray, decay_s: float, direct_db: float, rng: np.random.Generator) -> np.ndarray:
    """A table top, five walls, and a diffuse tail that falls by 60 dB in `decay_s`."""
    time_s = np.arange(round(decay_s * RATE_HZ)) / RATE_HZ
    response = rng.normal(size=len(time_s)) * 1e-3 ** (time_s / decay_s) * (time_s > 0.01)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[rng.integers(RATE_HZ // 300, RATE_HZ // 50, 5)] += 0.2
    response[0], response[rng.integers(RATE_HZ // 2000, RATE_HZ // 500)] = 1, 0.5
    return oaconvolve(signal, response)[: len(signal)]


def as_mp3(signal: np.ndarray) -> np.ndarray:
    file, scaled = io.BytesIO(), signal / np.abs(signal).max()
    soundfile.write(file, scaled, RATE_HZ, format="MP3", compression_level=0.88, bitrate_mode="CONSTANT")
    file.seek(0)
    return soundfile.read(file)[0][-len(signal) - 1152 :][: len(signal)]


def changes(speech: np.ndarray | None) -> dict[str, Change]:
    rng = np.random.default_rng(0)

    def mixed(signal: np.ndarray, other: np.ndarray, level_db: float) -> np.ndarray:
        other = np.resize(np.roll(other, rng.integers(len(other))), len(signal))
        return signal + other * signal.std() / other.std() * 10 ** (level_db / 20)

    def shifted(share: float) -> Change:
        return lambda x: (x[0], round(RATE_HZ * (1 + share)))

    def everything(x: np.ndarray) -> tuple[np.ndarray, int]:
        heard = band_passed(reverberant(x.mean(axis=0), 0.6, 3, rng), 300, 8000, 1)
        return as_mp3(gain_controlled(heard)), round(RATE_HZ * 1.004)

    table: dict[str, Change] = {
        AS_RECORDED: lambda x: (x[0], RATE_HZ),
        **{f"modes {share:+.1%}": shifted(share) for share in (-0.005, 0.002, 0.005, 0.02)},
        "the quieter channel": lambda x: (x[-1], RATE_HZ),
        "mixed to mono": lambda x: (x.mean(axis=0), RATE_HZ),
        "dull, from 2 kHz": lambda x: (band_passed(x[0], 50, 2000, 1), RATE_HZ),
        "thin, below 3 kHz": lambda x: (band_passed(x[0], 3000, 20_000, 1), RATE_HZ),
        "12 dB peak at 7 kHz": lambda x: (resonant(x[0], 7000), RATE_HZ),
        "gain control": lambda x: (gain_controlled(x[0]), RATE_HZ),
        "room, 0.5 s": lambda x: (reverberant(x[0], 0.5, 3, rng), RATE_HZ),
        "hall, 1.5 s": lambda x: (reverberant(x[0], 1.5, -3, rng), RATE_HZ),
        "MP3": lambda x: (as_mp3(x[0]), RATE_HZ),
        "all together": everything,
        "16 kHz": lambda x: (soxr.resample(x[0], RATE_HZ, 16_000), 16_000),
        "clipped by 12 dB": lambda x: ((4 * x[0]).clip(-1, 1), RATE_HZ),
        "white noise, -20 dB": lambda x: (mixed(x[0], rng.standard_normal(len(x[0])), -20), RATE_HZ),
        "white noise, 0 dB": lambda x: (mixed(x[0], rng.standard_normal(len(x[0])), 0), RATE_HZ),
    }
    if speech is not None:
        table["speech, -10 dB"] = lambda x: (mixed(x[0], speech, -10), RATE_HZ)
        table["speech, 0 dB"] = lambda x: (mixed(x[0], speech, 0), RATE_HZ)
    return table
