"""A record's profile: what stays the same for as long as a structure does, frequency by frequency.

Its rows are each channel's level in the spectrum; with several channels, also that level against their mean,
and the real and imaginary coherency of each channel with the next few. The last two follow the mode shapes.
No row depends on a channel's offset or positive gain, and none is chosen by looking at labels: a state that
nobody has seen may differ anywhere.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.fft

from boltear.methods.shapelet.records import Records

SEGMENTS = 8, 2048  # the shortest and the longest, in samples
MOST_STRETCH = 0.06  # as the logarithm of a ratio of frequencies
_TOP = 0.45  # cycles a sample: above this, a resampler's filter shows more than the structure does
_NEIGHBOURS = 3
_FLOOR = 1e-10  # of a channel's mean power
_SLOPE_REMOVED = 0.85  # the rest still tells a smooth signal from white noise
_KNOCK_SHARE = 0.15  # of a record's segments


@dataclass(frozen=True)
class Profiler:
    segment: int  # samples in each of the half-overlapping stretches whose spectra are averaged
    steady: bool  # whether the structure is shaken throughout, so that a lone knock is a disturbance

    @classmethod
    def suited_to(cls, records: Records, classes: np.ndarray) -> Self:
        samples = int(np.median(records.lengths))
        wanted = int(np.clip(max(samples // 16, min(samples // 4, 128)), *SEGMENTS))
        segment = 1 << (wanted.bit_length() - 1)
        members = (np.flatnonzero(classes == label)[:9] for label in np.unique(classes))
        struck = (np.mean([_is_struck(records[r], segment) for r in own]) for own in members)
        return cls(segment, bool(max(struck) < 0.5))

    @property
    def frequencies(self) -> np.ndarray:
        """Of the columns, in cycles a sample."""
        return np.arange(1, int(_TOP * self.segment) + 1) / self.segment

    def averaged(self, samples: int) -> float:
        """About how many independent spectra a record of this length averages."""
        return max(2 * samples / self.segment - 1, 1)

    def profile(self, values: np.ndarray) -> np.ndarray:
        """(rows, frequencies), from (channels, samples)."""
        spectra = self._spectra(values)
        powers = np.square(spectra.real) + np.square(spectra.imag)
        floor = _FLOOR * powers.mean(axis=(0, 2))[:, None] + 1e-30
        if self.steady and (weights := _without_knocks(powers + floor)).min() < 1:
            spectra *= weights[:, None, None]
            powers *= np.square(weights)[:, None, None]
        power = powers.sum(axis=0) + floor
        levels = np.log(power)
        levels -= levels.mean(axis=1, keepdims=True)
        # A slope that all channels share is mostly the load's: wind and traffic colour each day differently.
        slope = np.log(np.arange(levels.shape[1], dtype=np.float32) + 3)
        slope -= slope.mean()
        levels -= _SLOPE_REMOVED * (levels.mean(axis=0) * slope).sum() / np.square(slope).sum() * slope
        if len(values) == 1:
            return levels
        spectra *= 1 / np.sqrt(power)
        conjugates = spectra.conj()
        links = np.concatenate(
            [(spectra[:, :-apart] * conjugates[:, apart:]).sum(axis=0) for apart in _distances(len(values))]
        )
        return np.concatenate([levels, levels - levels.mean(axis=0), links.real, links.imag])

    def _spectra(self, values: np.ndarray) -> np.ndarray:
        """(segments, channels, frequencies)."""
        size = self.segment
        values = (values - values.mean(axis=1, keepdims=True)).astype(np.float32)
        # A blow may come at the very start, where a window would hide it.
        padding = max(0 if self.steady else size // 2, -(-(size - values.shape[1]) // 2))
        if padding:
            values = np.pad(values, ((0, 0), (padding, padding)), "edge")
        last = values.shape[1] - size
        starts = np.linspace(0, last, -(-2 * last // size) + 1).astype(int)
        segments = np.lib.stride_tricks.sliding_window_view(values, size, axis=1).swapaxes(0, 1)[starts]
        segments -= segments.mean(axis=2, keepdims=True)
        segments *= np.hanning(size + 2)[1:-1].astype(np.float32)
        return np.ascontiguousarray(scipy.fft.rfft(segments)[..., 1 : len(self.frequencies) + 1])


def channels_of_rows(channels: int) -> np.ndarray:
    """(rows, 2): the channels behind each row of a profile. A row of one channel names it twice."""
    own = [(channel, channel) for channel in range(channels)]
    links = [(first, first + apart) for apart in _distances(channels) for first in range(channels - apart)]
    return np.array(own if channels == 1 else own * 2 + links * 2)


def unstretched(profile: np.ndarray, stretch: float | np.ndarray) -> np.ndarray:
    """With every frequency lowered by `stretch`. Several give (rows, stretches, frequencies)."""
    count = profile.shape[-1]
    place = np.clip(np.multiply.outer(np.exp(stretch), np.arange(1, count + 1)) - 1, 0, count - 1)
    below = place.astype(int)
    t = (place - below).astype(np.float32)
    # Catmull and Rom's cubic. A straight line would blunt a peak by more than damage moves it.
    weights = t * (t * (2 - t) - 1), t * t * (3 * t - 5) + 2, t * (t * (4 - 3 * t) + 1), t * t * (t - 1)
    moved = np.zeros((len(profile), *place.shape), np.float32)
    for step, weight in enumerate(weights, -1):
        moved += profile.take(below + step, axis=1, mode="clip") * (weight / 2)
    return moved


class Gauge:
    """Measures how far all of a profile's frequencies lie above a template's, as temperature moves them."""

    def __init__(self, template: np.ndarray, channels: int, moving: np.ndarray | bool = True) -> None:
        count = template.shape[1]
        self._channels, self._template = channels, template
        self._grid = np.arange(-int(MOST_STRETCH * count), int(MOST_STRETCH * count) + 1) / count
        self._moving = np.broadcast_to(moving, count).astype(np.float32)
        self._stretched = unstretched(template[:channels], -self._grid)
        self._slope = np.gradient(template, axis=1) * np.arange(1, count + 1, dtype=np.float32) * self._moving
        self._steepness = float(np.square(self._slope).sum()) + 1e-12

    def stretch(self, profile: np.ndarray) -> float:
        """The best whole step for the levels, then Gauss and Newton's steps for all rows."""
        misfit = np.square(self._stretched - profile[: self._channels, None]).sum(axis=0) * self._moving
        stretch = self._grid[np.lexsort((np.abs(self._grid), misfit.sum(axis=1)))[0]]
        for _ in range(3):
            moved = unstretched(profile, stretch) if stretch else profile
            step = float(((self._template - moved) * self._slope).sum()) / self._steepness
            stretch = np.clip(stretch + step, -MOST_STRETCH, MOST_STRETCH)
            if abs(step) * profile.shape[1] < 0.02:  # of a column, at the top frequency
                break
        return round(float(stretch), 6)


def _distances(channels: int) -> range:
    return range(1, min(_NEIGHBOURS, channels - 1) + 1)


def _is_struck(values: np.ndarray, segment: int) -> bool:
    """Whether most of a record's power lies in a few segments."""
    count = max(values.shape[1] // segment, 1)
    powers = values[:, : count * segment].reshape(len(values), count, -1).var(axis=2)
    shares = np.sort((powers / powers.sum(axis=1, keepdims=True).clip(1e-300)).mean(axis=0))
    return bool(shares[-max(round(_KNOCK_SHARE * count), 1) :].sum() > 0.5)


def _without_knocks(powers: np.ndarray) -> np.ndarray:
    """A weight for each segment: 1, or less for the few that stand out, as a slammed door's or a glitch's."""
    logs = np.log(powers)
    loudness = np.exp(logs - logs.mean(axis=0)).mean(axis=(1, 2))
    ordered = np.sort(loudness)
    most = max(ordered[-1 - int(_KNOCK_SHARE * len(ordered))], 1.5 * ordered[len(ordered) // 2])
    return np.minimum(most / loudness, 1)
