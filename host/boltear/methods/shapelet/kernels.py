"""The compiled loops of `distance`: what comes before its FFTs, and what comes after.

A row of `tiles` is a tile's record, its start there, its start in `values`, and its count of windows.
A tile's `bounds` are three rows: each correlation lies between dot * scale + low and dot * scale + high.
"""

from functools import partial

import numpy as np

from boltear_core.host import compiled

_TOLERANCE = 1e-9  # a window that could be closer by no more than this is not measured
_STRETCH = 128
_FIXED = np.float32(1 << 24)  # the compiler vectorises a maximum of integers, and not one of floats
_EPSILON = np.finfo(float).eps

# Sums may be reordered, so that loops use vector instructions.
_vectorised = partial(compiled, fastmath={"reassoc", "contract", "nnan", "ninf", "nsz"}, error_model="numpy")
_in_order = partial(compiled, fastmath=False)  # said outright, or numba takes the caller's setting


@_vectorised
def prepare(
    values: np.ndarray,
    tiles: np.ndarray,
    length: int,
    dilation: int,
    fft_error: float,
    units: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Fill `units` with each tile at zero mean and unit energy, and `bounds` for its windows."""
    sums, squares = np.empty(units.shape[1]), np.empty(units.shape[1])
    for t in range(len(tiles)):
        windows = tiles[t, 3]
        tile = values[tiles[t, 2] : tiles[t, 2] + windows + (length - 1) * dilation]
        mean = whole = 0.0
        for i in range(len(tile)):
            mean += tile[i]
        mean /= len(tile)
        for i in range(len(tile)):
            whole += (tile[i] - mean) ** 2
        gain = 1 / np.sqrt(whole) if whole > 0 else 0.0
        for i in range(units.shape[1]):
            units[t, i] = (tile[i] - mean) * gain if i < len(tile) else 0.0
        _window_sums(tile, windows, length, dilation, sums, squares)
        scale, low, high = bounds[t, 0], bounds[t, 1], bounds[t, 2]
        for i in range(windows):
            energy = squares[i] - sums[i] ** 2 * (1 / length)
            flat = energy <= 0
            inverse = 1 / (1.0 if flat else energy)
            factor = np.sqrt(whole * inverse)
            error = fft_error * factor + _EPSILON * length * squares[i] * inverse
            # A window far fainter than its tile is lost in the FFT's rounding, and may be anything.
            scale[i] = 0.0 if flat or error > 1 else factor
            low[i] = 0.5 if flat else -min(error, 2.0)
            high[i] = 0.5 if flat else min(error, 2.0)


@_in_order
def _window_sums(
    tile: np.ndarray, windows: int, length: int, dilation: int, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Each window's sum and sum of squares, measured from one of its own samples.

    A running total would carry the rounding of a loud stretch into a faint one. Here the windows that share
    a sample are summed outward from it, so nothing outside a window touches its sums, and a flat one's are 0.
    """
    step, reach = np.uint64(dilation), np.uint64((length - 1) * dilation)  # unsigned indices never wrap
    for block in range(0, windows, length * dilation):
        for first in range(block, min(block + dilation, windows)):
            at = np.uint64(first) + reach
            shared, total, square = tile[at], 0.0, 0.0
            for _ in range(length):
                total += tile[at] - shared
                square += (tile[at] - shared) ** 2
                sums[at], squares[at] = total, square
                at -= step
            at, total, square = np.uint64(first), 0.0, 0.0
            for _ in range(min(length - 1, (windows - 1 - first) // dilation)):
                at += step
                total += tile[at + reach] - shared
                square += (tile[at + reach] - shared) ** 2
                sums[at] += total
                squares[at] += square


@_vectorised
def correlate(units: np.ndarray, taps: np.ndarray, dilation: int, windows: int, dots: np.ndarray) -> None:
    """Fill `dots` with each row of `taps` times each window of each tile. For few taps it beats the FFT."""
    last = taps.shape[1] - 1
    for t in range(len(units)):
        for s in range(len(taps)):
            dot = dots[t, s]
            for i in range(windows):
                dot[i] = 0
            # Four taps a pass, as the loop's cost is in storing `dot`. Those past the last have no weight.
            for k in range(0, last + 1, 4):
                k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
                w0, w1, w2, w3 = (
                    taps[s, k],
                    taps[s, k1] * (k1 > k),
                    taps[s, k2] * (k2 > k1),
                    taps[s, k3] * (k3 > k2),
                )
                u0, u1 = units[t, k * dilation :], units[t, k1 * dilation :]
                u2, u3 = units[t, k2 * dilation :], units[t, k3 * dilation :]
                for i in range(windows):
                    dot[i] += w0 * u0[i] + w1 * u1[i] + w2 * u2[i] + w3 * u3[i]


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
def reduce(
    values: np.ndarray,
    tiles: np.ndarray,
    shapes: np.ndarray,
    dilation: int,
    levels: np.ndarray,
    dots: np.ndarray,
    bounds: np.ndarray,
    allowance: float,
    squared: np.ndarray,
    position: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Fold each tile into its record's least squared distance, and its count of correlations above `levels`.

    Gives up, with False, once it has measured more than `allowance` samples directly.
    """
    real, length = dots.dtype.type, shapes.shape[1]
    room = np.empty(length)
    for t in range(len(tiles)):
        record, start, offset, windows = tiles[t, 0], tiles[t, 1], tiles[t, 2], tiles[t, 3]
        scale, low, high = bounds[t, 0], bounds[t, 1], bounds[t, 2]
        for s in range(len(shapes)):
            dot, level = dots[t, s], real(levels[s])
            # No correlation shows how far a flat shape is, so its bounds are widened to rule out nothing.
            doubt = real(0 if shapes[s].any() else 2)
            peak, surely, perhaps = np.int32(-8 * _FIXED), np.int32(0), np.int32(0)
            for i in range(windows):
                lower = dot[i] * scale[i] + low[i] - doubt
                peak = max(peak, np.int32(lower * _FIXED))
                surely = np.int32(surely + (lower > level))
                perhaps = np.int32(perhaps + (dot[i] * scale[i] + high[i] + doubt >= level))

            allowance -= (perhaps - surely) * length
            if allowance < 0:
                return False
            counts[s, record] += surely
            for i in range(windows if perhaps > surely else 0):
                if dot[i] * scale[i] + low[i] - doubt <= level <= dot[i] * scale[i] + high[i] + doubt:
                    exact = _squared_distance(shapes[s], values[offset + i :], dilation, room)
                    counts[s, record] += 1 - exact / 2 > levels[s]

            floor = (peak - 1) / np.float64(_FIXED)
            bar = real(max(floor, _to_beat(squared[s, record])) - doubt)
            for first in range(0, windows, _STRETCH):
                # A quick look at a stretch of windows, since nearly all stretches hold no contender.
                stretch = range(np.uint64(first), np.uint64(min(first + _STRETCH, windows)))
                contenders = False
                for j in stretch:
                    contenders |= dot[j] * scale[j] + high[j] >= bar
                for i in range(first, min(first + _STRETCH, windows) if contenders else first):
                    if dot[i] * scale[i] + high[i] < bar:
                        continue
                    allowance -= length
                    if allowance < 0:
                        return False
                    exact = _squared_distance(shapes[s], values[offset + i :], dilation, room)
                    if exact < squared[s, record]:
                        squared[s, record], position[s, record] = exact, start + i
                        bar = real(max(floor, _to_beat(exact)) - doubt)
    return True


@_in_order
def _to_beat(squared: float) -> float:
    """The correlation that a window needs, to be closer than `squared` by more than the tolerance."""
    needed = np.sqrt(squared) - _TOLERANCE
    return 1 - needed**2 / 2 if needed > 0 else 8.0
