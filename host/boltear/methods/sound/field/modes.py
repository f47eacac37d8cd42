"""Learn the pattern of resonances that the target's recordings share."""

from collections.abc import Sequence

import numpy as np

from boltear.methods.sound.simulation.mixtures import Sources, at_peak
from boltear.sound.frames import FrameStream
from boltear.sound.tables import MODE_BINS, build_tables
from boltear_core.framing import HOP, RATE_HZ

_HEARD_SAMPLES = 30 * RATE_HZ


def mean_slopes(sources: Sources, rng: np.random.Generator) -> np.ndarray:
    """The sign of the spectrum's slope at each bin in the target, less that in the other sounds.

    The difference removes what the microphone or the room gives to every recording.
    """
    draws = range(_HEARD_SAMPLES // RATE_HZ)
    target, noise = (
        [at_peak(draw(RATE_HZ, rng), -3) for _ in draws] for draw in (sources.target, sources.noise)
    )
    return _slopes(np.concatenate(target)) - _slopes(np.concatenate(noise))


def pattern(slopes: Sequence[np.ndarray]) -> tuple[int, ...]:
    """The kernels' table, from `mean_slopes` of several sets of groups."""
    total = np.sum(slopes, axis=0)
    total -= total.mean()  # a mere tilt is not a resonance
    return tuple(np.rint(256 * total / (np.linalg.norm(total) or 1)).astype(int).tolist())


def _slopes(sound: np.ndarray) -> np.ndarray:
    stream, total = FrameStream(build_tables(["ring"])), np.zeros(MODE_BINS)
    blocks = np.split(sound, range(8 * HOP, len(sound), 8 * HOP))  # the kernel remembers about 8 frames
    for block in blocks:
        stream.feed(block)
        total += stream.buffers.slopes
    return total / len(blocks)
