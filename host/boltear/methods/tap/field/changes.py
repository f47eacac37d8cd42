"""Copies of training taps, as another day, phone or room would have given them."""

import io
import zlib
from collections.abc import Iterator

import numpy as np
import scipy
import soundfile
import soxr

from boltear.methods.tap.field.features import LEAD_S, RATE_HZ

MOST_SHIFT = 0.005  # steel's modes rise by 0.012% for each degree colder, so this is 40 °C
_COLOUR_DB = 6.0
_COLOUR_HZ = np.geomspace(125, 16_000, 8)
_REVERBERATION_S = 0.3, 1.0
_DIRECT_DB = 0.0, 8.0  # over the reverberation: the phone is near the joint
_GAIN_CONTROL_S = 0.02, 0.2
_COMPRESSION = 0.3, 0.7  # the share of each change in level that gain control takes out


def changed_copies(microphones: list[np.ndarray], seed: int) -> Iterator[np.ndarray]:
    """From the clips of the same taps in each channel. The same taps always get the same changes."""
    rng = np.random.default_rng([seed, zlib.crc32(microphones[0].tobytes())])
    if len(microphones) > 1:
        microphones = [*microphones, np.mean(microphones, axis=0)]
    chains = [(), (_in_a_room,), (_coloured, _with_gain_control), (_coloured, _as_mp3)]
    for index, chain in enumerate(chains, 1):
        clips = _shifted(microphones[index % len(microphones)], rng)
        for change in chain:
            clips = change(clips, rng)
        yield clips


def _shifted(clips: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    stretch = 1 + rng.uniform(-MOST_SHIFT, MOST_SHIFT)
    margin = round(2 * MOST_SHIFT * clips.shape[1])
    moved = soxr.resample(np.pad(clips, ((0, 0), (margin, margin))).T, RATE_HZ, RATE_HZ * stretch).T
    start = round((margin + LEAD_S * RATE_HZ) * stretch - LEAD_S * RATE_HZ)  # the strike keeps its place
    return moved[:, start : start + clips.shape[1]]


def _in_a_room(clips: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    time_s = np.arange(clips.shape[1]) / RATE_HZ
    response = rng.normal(size=len(time_s)) * 1e-3 ** (time_s / rng.uniform(*_REVERBERATION_S))
    response *= 10 ** (-rng.uniform(*_DIRECT_DB) / 20) / np.linalg.norm(response)
    response[0] = 1
    return _filtered(clips, np.fft.rfft(response, 2 * len(response)))


def _coloured(clips: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hz = np.fft.rfftfreq(2 * clips.shape[1], 1 / RATE_HZ)
    gain_db = rng.uniform(-_COLOUR_DB, _COLOUR_DB, len(_COLOUR_HZ))
    return _filtered(clips, 10 ** (np.interp(np.log(hz + 1), np.log(_COLOUR_HZ), gain_db) / 20))


def _filtered(clips: np.ndarray, response: np.ndarray) -> np.ndarray:
    return np.fft.irfft(np.fft.rfft(clips, 2 * clips.shape[1]) * response)[:, : clips.shape[1]]


def _with_gain_control(clips: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The gain follows the level of the moments just past, and rises by at most 30 dB."""
    size = round(rng.uniform(*_GAIN_CONTROL_S) * RATE_HZ)
    power = scipy.ndimage.uniform_filter1d(clips**2, size, mode="constant", origin=(size - 1) // 2)
    return clips / (power + 1e-3 * power.max() + 1e-30) ** (rng.uniform(*_COMPRESSION) / 2)


def _as_mp3(clips: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    file, signal = io.BytesIO(), clips.ravel() / (2 * np.abs(clips).max() + 1e-30)
    soundfile.write(file, signal, RATE_HZ, format="MP3", compression_level=rng.uniform(0.3, 0.7))
    file.seek(0)
    return soundfile.read(file)[0][: clips.size].reshape(clips.shape)
