"""Write sound as a 16-bit WAV."""

import io
from pathlib import Path

import numpy as np

from boltear.outputs import WAV, replacing


def wav_bytes(samples: np.ndarray, rate_hz: int) -> bytes:
    """`samples` are 16-bit integers, or floats that are clipped at a full scale of 1."""
    import soundfile

    wav = io.BytesIO()
    soundfile.write(wav, samples, rate_hz, "PCM_16", format="WAV")
    return wav.getvalue()


def save_wav(path: Path, samples: np.ndarray, rate_hz: int) -> None:
    with replacing(path, WAV) as file:
        file.write(wav_bytes(samples, rate_hz))
