"""What the reader of each format provides, and the levels that turn its values into sound."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from boltear.errors import BoltearError
from boltear.recordings.limits import check_shape

# bounded: integer or compressed audio. unbounded: floating-point audio. measured: pascals, g, volts, counts.
Scale = Literal["bounded", "unbounded", "measured"]

_BLOCK_VALUES = 1 << 17
_SURVEYED_WHOLE_SAMPLES = 1 << 25
_EXCERPTS = 256
_EXCERPT_SAMPLES = 1 << 14
_LARGEST_PEAK = 1e15
_LOWEST_MEASURED_PEAK = 1 / 16  # leaves 11 bits for a method that works in 16


@contextmanager
def reading(path: Path, kind: str, *damage: type[Exception]) -> Iterator[None]:
    """Name the file in whatever a library raises on it."""
    expected: tuple[type[Exception], ...] = (OSError, *damage)
    try:
        yield
    except BoltearError:
        raise
    except MemoryError as error:
        raise BoltearError(f"{path}: does not fit in memory. Split it, or save it as WAV.") from error
    except expected as error:
        if isinstance(error, OSError) and error.errno:
            raise BoltearError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
        cause = str(getattr(error, "error_string", None) or getattr(error, "strerror", None) or error)
        raise BoltearError(
            f"{path}: is damaged, or is not {kind} ({cause.rstrip('. ')}). Copy or export it again."
        ) from error


@dataclass(frozen=True)
class Levels:
    """One value a channel."""

    mean: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray


@np.errstate(over="ignore", invalid="ignore")  # `full_scale` refuses values that large
def measure(blocks: Iterable[np.ndarray]) -> Levels:
    parts = []
    for block in blocks:
        rows = np.ascontiguousarray(block.T)  # NumPy is many times faster along rows
        mean = rows.mean(axis=1)
        parts.append(
            [np.full(len(rows), len(block)), mean, rows.var(axis=1), rows.min(axis=1), rows.max(axis=1)]
        )
    counts, means, variances, lows, highs = np.array(parts, dtype=float).transpose(1, 0, 2)
    mean = np.average(means, axis=0, weights=counts)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=counts)
    return Levels(mean, variance, lows.min(axis=0), highs.max(axis=0))


class Source(ABC):
    """A file's samples. It holds no open file, so it can be shared between threads and pickled."""

    def __init__(
        self, path: Path, rate_hz: float | None, channels: tuple[str, ...], samples: int, scale: Scale
    ) -> None:
        check_shape(path, samples, len(channels))
        if not samples:
            raise BoltearError(f"{path}: holds no samples. Record or export it again.")
        self.path = path
        self.rate_hz = rate_hz
        self.channels = channels
        self.units = ("",) * len(channels)
        self.samples = samples
        self.scale = scale
        self._levels: Levels | None = None

    @abstractmethod
    def blocks(self, start: int, stop: int, dtype: DTypeLike) -> Iterator[np.ndarray]:
        """Exactly the samples from `start` to `stop`, as finite (n, channels) arrays."""

    @property
    def block_samples(self) -> int:
        return _BLOCK_VALUES // len(self.channels)

    @property
    def working_dtype(self) -> type[np.floating]:
        """Measured values may be a small ripple on a large offset, which float32 would lose."""
        return np.float64 if self.scale == "measured" else np.float32

    def check(self) -> None:
        """Decode everything, so that any damage shows now."""
        for _ in self.blocks(0, self.samples, self.working_dtype):
            pass

    def shed(self) -> None:  # noqa: B027
        """Let go of any samples that can be decoded again."""

    def levels(self) -> Levels:
        if self._levels is None:
            self._levels = self._levels_of_excerpts() or measure(
                self.blocks(0, self.samples, self.working_dtype)
            )
        return self._levels

    def full_scale(self, channel: int) -> tuple[float, float]:
        """The offset and gain that make a channel sound: (value - offset) * gain.

        The gain is the power of two nearest to 1 that brings the peak into range, so it rounds nothing.
        """
        if self.scale == "bounded":
            return 0.0, 1.0
        levels = self.levels()
        offset = float(levels.mean[channel]) if self.scale == "measured" else 0.0
        peak = max(levels.high[channel] - offset, offset - levels.low[channel])
        if not peak < _LARGEST_PEAK:
            raise BoltearError(
                f"{self.path}: channel {self.channels[channel]!r} reaches {peak:.3g}, which is damage or an "
                "error code, and would scale the sound to silence. Cut that part out."
            )
        if peak > 1:
            return offset, 2.0 ** -math.ceil(math.log2(peak))
        if self.scale == "measured" and peak < _LOWEST_MEASURED_PEAK and self._varies(channel):
            return offset, 2.0 ** math.ceil(math.log2(_LOWEST_MEASURED_PEAK / peak))
        return offset, 1.0

    def _varies(self, channel: int) -> bool:
        return bool(self.levels().high[channel] > self.levels().low[channel])

    def _levels_of_excerpts(self) -> Levels | None:
        """Enough to find the loudest channel of long audio, without reading it twice."""
        if self.scale != "bounded" or self.samples <= _SURVEYED_WHOLE_SAMPLES:
            return None
        starts = np.linspace(0, self.samples - _EXCERPT_SAMPLES, _EXCERPTS).astype(np.int64).tolist()
        levels = measure(b for s in starts for b in self.blocks(s, s + _EXCERPT_SAMPLES, np.float32))
        return levels if levels.variance.any() else None

    def _finite(self, block: np.ndarray, start: int) -> np.ndarray:
        if not np.isfinite(block).all():
            sample, channel = np.argwhere(~np.isfinite(block))[0]
            raise BoltearError(
                f"{self.path}: sample {start + sample + 1:,} of channel {self.channels[channel]!r} is "
                f"{block[sample, channel]}. Cut that part out, or export the file again."
            )
        return block
