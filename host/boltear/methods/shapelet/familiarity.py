"""Whether a record resembles the training records of a state. A vote gives a label to any record at all.

A record's profile is brought to the state's own frequencies, as far as the training records' were stretched,
and compared with the closest blend of theirs. What is left, in units of their scatter, is its distance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from boltear.methods.shapelet.profiles import SEGMENTS, Gauge, Profiler, channels_of_rows, unstretched

_MOST_BLENDED, _VALUES_PER_BLENDED = 24, 8
_SMOOTHED_COLUMNS, _BAND_COLUMNS = 3, 5


@dataclass(frozen=True, eq=False)
class Comparison:
    """A record beside a state. The arrays have a profile's shape."""

    distance: float
    expected: np.ndarray  # the closest blend of training records
    difference: np.ndarray  # of the record from it
    surprise: np.ndarray  # that difference, in units of the scatter


@dataclass(frozen=True, eq=False)
class Scatter:
    """Some profiles of one state, all at the same temperature."""

    mean: np.ndarray
    deviations: np.ndarray  # of each profile from the mean
    scale: np.ndarray  # how far a profile lies from its nearest neighbour
    averaged: float  # spectra in a typical one

    def compare(self, profile: np.ndarray, averaged: float) -> Comparison:
        # A shorter record is noisier. The variance of a level is about 1 over the count of spectra.
        extra, scale = max(self.averaged / averaged - 1, 0), self.scale
        if extra:
            scale = np.sqrt(scale**2 + np.minimum(scale**2, 1 / self.averaged) * float(extra))
        gaps = (profile - self.mean) - self.deviations
        weights = _closest_blend((gaps / scale).reshape(len(gaps), -1))
        difference = np.einsum("i,ijk->jk", weights, gaps)
        surprise = uniform_filter1d(difference / scale, _SMOOTHED_COLUMNS)
        # Damage shows near a few modes, and a plain mean square would drown it in the other frequencies.
        distance = np.square(uniform_filter1d(np.square(surprise), _BAND_COLUMNS), dtype=float).mean() ** 0.25
        return Comparison(float(distance), profile - difference, difference, surprise)


@dataclass(frozen=True, eq=False)
class State:
    scatter: Scatter
    channels: int
    moving: np.ndarray  # whether each frequency follows the stretch, as a mode does and mains hum does not
    stretches: tuple[float, float]  # the least and the most that count as temperature
    limit: float  # on the distance

    @cached_property
    def gauge(self) -> Gauge:
        return Gauge(self.scatter.mean, self.channels, self.moving)

    def compare(self, profile: np.ndarray, averaged: float, *, any_stretch: bool = False) -> Comparison:
        stretch = self.gauge.stretch(profile)
        stretch = stretch if any_stretch else float(np.clip(stretch, *self.stretches))
        return self.scatter.compare(np.where(self.moving, unstretched(profile, stretch), profile), averaged)


@dataclass(frozen=True, eq=False)
class Familiarity:
    profiler: Profiler
    states: Sequence[State]  # by label
    false_alarm_rate: float

    def to_settings(self) -> dict[str, Any]:
        states = [
            {"averaged": state.scatter.averaged, "stretches": list(state.stretches), "limit": state.limit}
            for state in self.states
        ]
        return asdict(self.profiler) | {"states": states, "false_alarm_rate": self.false_alarm_rate}

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {}
        for number, state in enumerate(self.states):
            arrays[f"state{number}_mean"] = state.scatter.mean
            arrays[f"state{number}_deviations"] = state.scatter.deviations.astype(np.float16)
            arrays[f"state{number}_scale"] = state.scatter.scale
            arrays[f"state{number}_moving"] = state.moving
        return arrays

    @classmethod
    def from_stored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray], channels: int, labels: int
    ) -> Self:
        """Raises ValueError, or the like, for what `to_settings` and `to_arrays` cannot have made."""
        profiler = Profiler(*(settings[field.name] for field in fields(Profiler)))
        if not (isinstance(profiler.segment, int) and SEGMENTS[0] <= profiler.segment <= SEGMENTS[1]):
            raise ValueError("its segment is out of range")
        if len(settings["states"]) != labels:
            raise ValueError("its labels do not fit its states")
        if not (isinstance(profiler.steady, bool) and 0 < settings["false_alarm_rate"] < 1):
            raise ValueError("its settings are out of range")
        shape, states = (len(channels_of_rows(channels)), len(profiler.frequencies)), []
        for number, own in enumerate(settings["states"]):
            mean, deviations, scale, moving = (
                arrays[f"state{number}_{name}"].astype(np.float32, casting="safe")
                for name in ("mean", "deviations", "scale", "moving")
            )
            (least, most), averaged, limit = own["stretches"], own["averaged"], own["limit"]
            if not (mean.shape == scale.shape == deviations[0].shape == shape and moving.shape == shape[1:]):
                raise ValueError("its profiles do not fit its channels")
            bounded = (
                all((np.abs(part) < 1e5).all() for part in (mean, deviations, scale)) and scale.min() > 1e-9
            )
            if not (bounded and -1 < least <= most < 1 and 1 <= averaged < 1e9 and 0 < limit < np.inf):
                raise ValueError("its profiles are out of range")
            scatter = Scatter(mean, deviations, scale, averaged)
            states.append(State(scatter, channels, moving != 0, (least, most), limit))
        return cls(profiler, states, settings["false_alarm_rate"])


def _closest_blend(gaps: np.ndarray) -> np.ndarray:
    """Weights for the rows, none negative and 1 in all, that make their sum as short as it can be."""
    from scipy.optimize import nnls

    weights = np.zeros(len(gaps), np.float32)
    # Many rows would fit a small profile exactly, and distances of zero say nothing about the limit.
    count = min(max(gaps.shape[1] // _VALUES_PER_BLENDED, 1), _MOST_BLENDED)
    near = np.argsort(np.einsum("ij,ij->i", gaps, gaps), kind="stable")[:count]
    chosen = gaps[near]
    products = (chosen @ chosen.T).astype(float)
    products /= products.diagonal().mean() or 1
    # Least squares for |sum|² + (1 - total weight)². Its answer is the one wanted, but for a factor.
    root = np.linalg.cholesky(products + 1 + 1e-4 * np.eye(len(near)))
    weights[near], _ = nnls(root.T, np.linalg.solve(root, np.ones(len(near))))
    return weights / weights.sum()
