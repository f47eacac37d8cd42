"""Where shapelets match records best, and how closely: exact z-normalised distances at the cost of an FFT.

The distance is the root-mean-square difference of two z-normalised windows: sqrt(2 - 2r) for a
correlation r. A flat window normalises to zeros, so it lies at 1 from every shapelet.

Records are cut into overlapping tiles. Single-precision FFTs bound each window's correlation from both
sides, and the few windows that those bounds cannot rule out are measured directly, in double precision.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.fft

from boltear_core.host import compiled

BATCH = 16  # shapes to match at once: enough to share the work on the records, and few enough to bound memory
_MIN_TILE = 1024
_CHUNK_VALUES = 1 << 18  # correlations held at once: small enough to stay in the processor's cache
_STRETCH = 128
_FIXED = np.float32(1 << 24)  # the compiler vectorises a maximum of integers, and not one of floats
_FFT_ERROR = 2e-6  # of a single-precision dot product of two unit vectors, with room to spare
_FAINT = 1e-10  # a window with less of its tile's energy is lost in rounding, so it is always measured
_PERFECT = 1e-18  # a squared distance that only rounding could better

# Sums may be reordered, so that loops use vector instructions.
_vectorised = partial(compiled, fastmath={"reassoc", "contract", "nnan", "ninf", "nsz"}, error_model="numpy")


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
            self._scan(
                np.flatnonzero(fitting == length), z_normalise(shapes[:, :length]), dilation, levels, found
            )
        np.sqrt(found.distance, out=found.distance)
        np.divide(found.occurrence, self.lengths - (fitting - 1) * dilation, out=found.occurrence)
        return found

    def _scan(
        self, records: np.ndarray, shapes: np.ndarray, dilation: int, levels: np.ndarray, found: Matches
    ) -> None:
        """Fill the columns `records` of `found` with squared distances and counts."""
        count, length = shapes.shape
        span = (length - 1) * dilation + 1
        size, tiles = self._tiles(records, span)
        kernels = np.zeros((count, size), np.float32)
        kernels[:, :span:dilation] = shapes / np.sqrt(length)
        spectra = scipy.fft.rfft(kernels).conj()
        # No correlation shows how far a flat shape is, so its bounds are widened to rule out nothing.
        doubts = np.where(shapes.any(axis=1), 0, 2).astype(np.float32)
        step = min(max(_CHUNK_VALUES // (max(count, 4) * size), 1), len(tiles))
        # Allocated once: fresh memory costs more in page faults than the FFT itself does.
        products = np.empty((step, count, size // 2 + 1), np.complex64)
        dots: np.ndarray = np.empty((step, count, size), np.float32)
        unit, scale, low, high = np.empty((4, step, size), np.float32)
        for first in range(0, len(tiles), step):
            chunk = tiles[first : first + step]
            used = slice(len(chunk))
            _prepare(self.values, chunk, length, dilation, unit, scale, low, high)
            np.multiply(scipy.fft.rfft(unit[used])[:, None], spectra, out=products[used])
            np.fft.irfft(products[used], size, out=dots[used])
            _reduce(self.values, chunk, shapes, doubts, dilation, levels, dots, scale, low, high, *found)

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


@_vectorised
def _prepare(
    values: np.ndarray,
    tiles: np.ndarray,
    length: int,
    dilation: int,
    unit: np.ndarray,
    scale: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    """Give each tile zero mean and unit energy, in `unit`.

    A window's correlation then lies between dot * scale + low and dot * scale + high.
    """
    reach = (length - 1) * dilation
    # Running totals over each `dilation`th sample, after `dilation` zeros.
    totals = np.zeros((3, unit.shape[1] + dilation))
    sums, squares, changes = totals[0], totals[1], totals[2]
    for t in range(len(tiles)):
        windows = tiles[t, 3]
        tile = values[tiles[t, 2] : tiles[t, 2] + windows + reach]
        mean = energy = 0.0
        for i in range(len(tile)):
            mean += tile[i]
        mean /= len(tile)
        for i in range(len(tile)):
            energy += (tile[i] - mean) ** 2
        gain = 1 / np.sqrt(energy) if energy > 0 else 0.0
        unit[t, len(tile) :] = 0
        for i in range(len(tile)):
            value = (tile[i] - mean) * gain
            unit[t, i] = value
            sums[i + dilation] = sums[i] + value
            squares[i + dilation] = squares[i] + value * value
            changes[i + dilation] = changes[i] + (i >= dilation and tile[i] != tile[i - dilation])
        end = reach + dilation
        sums_to, squares_to, changes_from, changes_to = (
            sums[end:],
            squares[end:],
            changes[dilation:],
            changes[end:],
        )
        for i in range(windows):
            energy = squares_to[i] - squares[i] - (sums_to[i] - sums[i]) ** 2 * (1 / length)
            flat, clear = changes_to[i] == changes_from[i], energy > _FAINT
            factor = np.float32(1) / np.sqrt(np.float32(energy)) if clear and not flat else np.float32(0)
            error = _FFT_ERROR * factor if clear else 2.0
            scale[t, i] = factor
            low[t, i] = 0.5 if flat else -error
            high[t, i] = 0.5 if flat else error


@_vectorised
def _squared_distance(shape: np.ndarray, values: np.ndarray, dilation: int, window: np.ndarray) -> float:
    """Of a z-normalised shape from the window that opens `values`. `window` is room to work in."""
    length = len(shape)
    mean = energy = total = 0.0
    # The offset comes off exactly, in a loop of its own where no reordering can mix it with the mean.
    for i in range(length):
        window[i] = values[i * dilation] - values[0]
    for i in range(length):
        mean += window[i]
    mean /= length
    for i in range(length):
        energy += (window[i] - mean) ** 2
    if energy == 0:
        return 1.0 if shape.any() else 0.0
    gain = np.sqrt(length / energy)
    for i in range(length):
        total += ((window[i] - mean) * gain - shape[i]) ** 2
    return total / length


@_vectorised
def _reduce(
    values: np.ndarray,
    tiles: np.ndarray,
    shapes: np.ndarray,
    doubts: np.ndarray,
    dilation: int,
    levels: np.ndarray,
    dots: np.ndarray,
    scale: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    squared: np.ndarray,
    position: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fold each tile's windows into its record's least squared distance, and its count of close windows."""
    room = np.empty(shapes.shape[1])
    for t in range(len(tiles)):
        record, start, offset, windows = tiles[t, 0], tiles[t, 1], tiles[t, 2], tiles[t, 3]
        scales, lows, highs = scale[t], low[t], high[t]
        for s in range(len(shapes)):
            dot, doubt, level = dots[t, s], doubts[s], np.float32(levels[s])
            peak, surely, perhaps = np.int32(-8 * _FIXED), np.int32(0), np.int32(0)
            for i in range(windows):
                lower = dot[i] * scales[i] + lows[i] - doubt
                peak = max(peak, np.int32(lower * _FIXED))
                surely = np.int32(surely + (lower > level))
                perhaps = np.int32(perhaps + (dot[i] * scales[i] + highs[i] + doubt >= level))
            counts[s, record] += surely
            for i in range(windows if perhaps > surely else 0):
                estimate = dot[i] * scales[i]
                if estimate + lows[i] - doubt <= level <= estimate + highs[i] + doubt:
                    exact = _squared_distance(shapes[s], values[offset + i :], dilation, room)
                    counts[s, record] += 1 - exact / 2 > levels[s]
            best, floor = squared[s, record], np.float32((peak - 1) / _FIXED)
            for first in range(0, windows, _STRETCH):
                # A quick look at a stretch of windows, since nearly all stretches hold no contender.
                bar = max(floor, np.float32(1 - best / 2)) - doubt
                stretch = range(np.uint64(first), np.uint64(min(first + _STRETCH, windows)))
                contenders = False
                for j in stretch:
                    contenders |= dot[j] * scales[j] + highs[j] >= bar
                if not contenders:
                    continue
                for j in stretch:
                    upper = dot[j] * scales[j] + highs[j] + doubt
                    if upper >= floor and upper > 1 - best / 2 and best > _PERFECT:
                        exact = _squared_distance(shapes[s], values[offset + np.int64(j) :], dilation, room)
                        if exact < best:
                            best, position[s, record] = exact, start + np.int64(j)
            squared[s, record] = best
