"""Where shapelets match records best, and how closely: exact z-normalised distances at the cost of an FFT.

The distance is the root-mean-square difference of two z-normalised windows: sqrt(2 - 2r) for a
correlation r. A flat window normalises to zeros, so it lies at 1 from every shapelet.

Records are cut into overlapping tiles. Single-precision FFTs bound each window's correlation from both
sides, and the few windows that those bounds cannot rule out are measured directly. Where too many are left,
as with a pure tone or a steep drift, the FFTs are done again in double precision.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.fft

from boltear.methods.shapelet.kernels import correlate, prepare, reduce

BATCH = 16  # shapes to match at once: enough to share the work on the records, and few enough to bound memory
_MIN_TILE = 1024
_CHUNK_VALUES = 1 << 18  # correlations held at once: small enough to stay in the processor's cache
_MOST_TAPS = 28  # a shape this short needs no FFT, and its plain sum rounds no worse than one
_DIRECT_WORK = 8  # samples measured directly for each correlation, past which better bounds are cheaper


class Matches(NamedTuple):
    """Each array has a row for each shapelet and a column for each record."""

    distance: np.ndarray  # to the closest window
    position: np.ndarray  # the first sample of that window
    occurrence: np.ndarray  # the share of windows that lie within the shapelet's radius


class Series:
    """One channel of many records, laid end to end."""

    def __init__(self, records: Sequence[np.ndarray]) -> None:
        self.lengths = np.array([len(record) for record in records])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.values = np.concatenate(records, dtype=np.float64)

    def __getitem__(self, record: int) -> np.ndarray:
        return self.values[self.starts[record] :][: self.lengths[record]]

    def match(self, shapes: np.ndarray, dilation: int = 1, radii: np.ndarray | None = None) -> Matches:
        """Slide the rows of `shapes` over every record, comparing each `dilation`th sample.

        A record that is too short for the shapes is compared with as much of their start as fits.
        """
        size = len(shapes), len(self.lengths)
        found = Matches(np.full(size, 8.0), np.zeros(size, np.int64), np.zeros(size))
        levels = np.full(len(shapes), 4.0) if radii is None else 1 - np.square(radii, dtype=np.float64) / 2
        fitting = np.minimum((self.lengths - 1) // dilation + 1, shapes.shape[1])
        for length in set(fitting.tolist()):
            records, fitted = np.flatnonzero(fitting == length), z_normalise(shapes[:, :length])
            if not self._scan(records, fitted, dilation, levels, found, np.float32):
                found.occurrence[:, records] = 0
                self._scan(records, fitted, dilation, levels, found, np.float64)
        np.sqrt(found.distance, out=found.distance)
        np.divide(found.occurrence, self.lengths - (fitting - 1) * dilation, out=found.occurrence)
        return found

    def _scan(
        self,
        records: np.ndarray,
        shapes: np.ndarray,
        dilation: int,
        levels: np.ndarray,
        found: Matches,
        precision: type[np.floating],
    ) -> bool:
        """Fill the columns `records` of `found` with squared distances and counts, or give up."""
        count, length = shapes.shape
        span = (length - 1) * dilation + 1
        size, tiles = self._tiles(records, span)
        spread_out = np.zeros((count, size), precision)
        spread_out[:, :span:dilation] = taps = np.ascontiguousarray(shapes / np.sqrt(length), precision)
        spectra = scipy.fft.rfft(spread_out).conj()
        # Of a dot product of two unit vectors by FFT, with room to spare.
        fft_error = 16 * float(np.finfo(precision).eps)
        step = min(max(_CHUNK_VALUES // (max(count, 4) * size), 1), len(tiles))
        # Allocated once: fresh memory costs more in page faults than the FFT itself does.
        products = np.empty((step, *spectra.shape), spectra.dtype)
        dots: np.ndarray = np.empty((step, count, size), precision)
        units, bounds = np.empty((step, size), precision), np.empty((step, 3, size), precision)
        allowance = _DIRECT_WORK * dots.size if precision is np.float32 else np.inf
        for first in range(0, len(tiles), step):
            chunk = tiles[first : first + step]
            used = slice(len(chunk))
            prepare(self.values, chunk, length, dilation, fft_error, units, bounds)
            if length <= _MOST_TAPS and precision is np.float32:
                correlate(units[used], taps, dilation, size - span + 1, dots)
            else:
                np.multiply(scipy.fft.rfft(units[used])[:, None], spectra, out=products[used])
                np.fft.irfft(products[used], size, out=dots[used])
            if not reduce(
                self.values, chunk, shapes, dilation, levels, dots, bounds, float(allowance), *found
            ):
                return False
        return True

    def _tiles(self, records: np.ndarray, span: int) -> tuple[int, np.ndarray]:
        """The FFT's size, and a row a tile: its record, start there, start in `values`, and window count."""
        lengths = self.lengths[records]
        size = max(_MIN_TILE, 1 << int(4 * span).bit_length())
        if lengths.max() <= 2 * size:
            size = scipy.fft.next_fast_len(int(lengths.max()), real=True)
        stride, windows = size - span + 1, lengths - span + 1
        counts = -(-windows // stride)
        owner = np.repeat(np.arange(len(records)), counts)
        start = (np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]) * stride
        columns = records[owner], start, self.starts[records[owner]] + start
        return size, np.stack([*columns, np.minimum(stride, windows[owner] - start)], axis=1)


def z_normalise(windows: np.ndarray) -> np.ndarray:
    """Zero mean and unit variance along the last axis. A flat window becomes zeros."""
    centred = np.subtract(windows, windows[..., :1], dtype=np.float64)  # exact, however large the offset
    centred -= centred.mean(axis=-1, keepdims=True)
    spread = np.sqrt(np.square(centred).mean(axis=-1, keepdims=True))
    return centred / np.where(spread > 0, spread, 1)
