"""Spoil a scene as a low sample rate or a low bit rate does."""

import io

import numpy as np
import soundfile
import soxr
from numpy.random import Generator

from boltear.methods.sound.simulation.signals import BINS_HZ, SAMPLES, at_peak, between, filtered
from boltear_core.framing import RATE_HZ

_SQUEEZED_SHARE = 0.25
_MP3_RATE_HZ = 24_000
_MP3_LEVELS = 0.85, 0.91  # libsndfile's, for 32 and 24 kbit/s at that rate


def lean(sound: np.ndarray, rng: Generator) -> np.ndarray:
    if rng.random() > _SQUEEZED_SHARE:
        return filtered(sound, between(rng, 3400, 6200) > BINS_HZ)
    file, level = io.BytesIO(), float(rng.choice(_MP3_LEVELS))
    resampled = soxr.resample(at_peak(sound, -6), RATE_HZ, _MP3_RATE_HZ, "MQ")
    soundfile.write(
        file, resampled, _MP3_RATE_HZ, format="MP3", compression_level=level, bitrate_mode="CONSTANT"
    )
    file.seek(0)
    return soxr.resample(soundfile.read(file, dtype="float32")[0], _MP3_RATE_HZ, RATE_HZ, "MQ")[-SAMPLES:]
