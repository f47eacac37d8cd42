"""Spoil a sound of any length as a low sample rate or a low bit rate does."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.fft import dct, irfft, next_fast_len, rfft

from boltear.methods.sound.simulation.signals import between
from boltear.sound.model import NARROW, SQUEEZED
from boltear_core.framing import RATE_HZ

Spoil = Callable[[np.ndarray, Generator], np.ndarray]

_BLOCKS = 256, 512  # samples. Those of MP3, AAC and Opus last about as long
_BAND = 16  # frequencies that are rounded alike


def narrowed(sound: np.ndarray, rng: Generator) -> np.ndarray:
    count = next_fast_len(len(sound), real=True)
    kept = int(count * between(rng, 3400, 6200) / RATE_HZ)
    return irfft(rfft(sound, count)[:kept], count)[: len(sound)]


def squeezed(sound: np.ndarray, rng: Generator) -> np.ndarray:
    """As any transform codec does: it drops the treble, and rounds the rest so coarsely that most is lost.

    The peaks that are left come and go, much as a body's resonances do.
    """
    block = int(rng.choice(_BLOCKS))
    blocks = np.pad(sound, (0, -len(sound) % block + block)).reshape(-1, block)
    bands = dct(_lapped(blocks, 1), 4, norm="ortho").reshape(len(blocks), -1, _BAND)
    levels = np.log((bands * bands).mean(axis=2, keepdims=True) + 1e-20) / 2
    own = rng.uniform(0.55, 1)  # how far a band's step follows its own level, and not the block's
    steps = np.exp(own * levels + (1 - own) * levels.mean(axis=1, keepdims=True)) * between(rng, 0.8, 2.6)
    rounded = (np.rint(bands / steps) * steps).reshape(-1, block)
    rounded[:, int(2 * block * between(rng, 3800, 9500) / RATE_HZ) :] = 0
    return _lapped(dct(rounded, 4, norm="ortho"), -1).ravel()[: len(sound)]


def _lapped(blocks: np.ndarray, way: int) -> np.ndarray:
    """Fold each block's ends into its neighbours' under a sine window, or with -1 unfold them."""
    half = blocks.shape[1] // 2
    angles = np.pi / 4 * (1 + (np.arange(half, dtype=np.float32) + 0.5) / half)
    own, other = np.sin(angles), way * np.cos(angles)
    ends, starts, folded = blocks[:-1, : half - 1 : -1], blocks[1:, :half], blocks.copy()
    folded[:-1, : half - 1 : -1] = own * ends - other * starts
    folded[1:, :half] = own * starts + other * ends
    return folded


SPOILERS: dict[str, Spoil] = {NARROW: narrowed, SQUEEZED: squeezed}
