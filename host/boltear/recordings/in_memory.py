"""NumPy arrays that a program hands over in place of files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from boltear.errors import BoltearError
from boltear.recordings.channels import numbered
from boltear.recordings.limits import MAX_CHANNELS
from boltear.recordings.source import Scale, Source

_PCM = {"u1": (128, 2**7), "i1": (0, 2**7), "i2": (0, 2**15), "i4": (0, 2**31)}  # silence, full scale
_CLEARLY_LONGER = 4


@dataclass(frozen=True, eq=False)
class NamedArray:
    values: np.ndarray
    name: str = "array 1"
    channels_first: bool = False  # known, for a case of a 3-D collection

    def __str__(self) -> str:
        return self.name


class ArraySource(Source):
    """Read as a WAV of the same type would be. No column is taken for time."""

    def __init__(self, array: NamedArray) -> None:
        values = array.values
        if values.dtype.kind not in "fiu" or values.ndim not in (1, 2) or np.ma.is_masked(values):
            raise BoltearError(
                f"{array}: is not one recording, but an array of {values.dtype} with shape {values.shape}. "
                "Give real numbers, none masked, as (samples,) or (channels, samples)."
            )
        values = np.atleast_2d(np.asarray(values))
        short, long = sorted(values.shape)
        if short > 1 and long <= MAX_CHANNELS and long < _CLEARLY_LONGER * short and not array.channels_first:
            raise BoltearError(
                f"{array}: time could run along either axis of its shape {values.shape}. "
                "Give it as (recordings, channels, samples)."
            )
        self._values = values.T if array.channels_first or len(values) == short else values
        self._pcm = _PCM.get(values.dtype.str[1:])
        samples, channels = self._values.shape
        scale: Scale = "bounded" if self._pcm else "unbounded"
        super().__init__(Path(array.name), None, numbered(channels), samples if channels else 0, scale)

    def blocks(self, start: int, stop: int, dtype: DTypeLike) -> Iterator[np.ndarray]:
        for first in range(start, stop, self.block_samples):
            block = self._values[first : min(first + self.block_samples, stop)].astype(dtype)
            yield (block - self._pcm[0]) / self._pcm[1] if self._pcm else self._finite(block, first)
