"""How much treble a sound really has, whatever rate its file is stored at."""

import numpy as np

from boltear_core.framing import FRAME, RATE_HZ

_BINS_HZ = np.fft.rfftfreq(FRAME, 1 / RATE_HZ)
# Half of each low rate, and where encoders cut at low bit rates.
_EDGES_HZ = 3000, 3500, 4000, 4500, 5000, 5512.5, 6000, 6500, 7000, 8000
_CLIFF_DB = 25
_MOST_FRAMES = 200


def mean_power(sound: np.ndarray, most_frames: int = _MOST_FRAMES) -> np.ndarray:
    """By bin, over some frames spread through the sound."""
    frames = sound[: len(sound) // FRAME * FRAME].reshape(-1, FRAME)
    frames = frames[:: len(frames) // most_frames + 1]
    return (np.abs(np.fft.rfft(frames * np.blackman(FRAME))) ** 2).sum(axis=0) / max(len(frames), 1)


def cliff_hz(power: np.ndarray) -> float:
    """Converting a sound up from a low rate, or squeezing it hard, leaves a cliff. Without one, the top."""
    for edge_hz in _EDGES_HZ:
        below, above = (
            power[(low * edge_hz < _BINS_HZ) & (high * edge_hz > _BINS_HZ)]
            for low, high in ((0.7, 0.9), (1.04, 1.2))
        )
        if below.min() > 10 ** (_CLIFF_DB / 10) * max(above.max(), power[1.2 * edge_hz < _BINS_HZ].mean()):
            return edge_hz
    return RATE_HZ / 2


def top_hz(sound: np.ndarray) -> float:
    return cliff_hz(mean_power(sound))
