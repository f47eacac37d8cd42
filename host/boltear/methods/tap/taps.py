"""The sound of one recording, and the taps in it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from boltear.errors import BoltearError
from boltear.methods.tap.onsets import find_taps
from boltear.methods.tap.spectra import RATE_HZ

if TYPE_CHECKING:
    from boltear.recordings import Recording

LONGEST_RECORDING_S = 600
SHORTEST_RING_S, LONGEST_RING_S = 0.15, 0.4  # how much of each tap a model listens to
FEWEST_TAPS = 3  # to pass a joint
_HIGHEST_RATE_HZ = 48_000

Features = dict[str, np.ndarray]  # by name, with one row a tap


@dataclass(frozen=True, eq=False)
class Sound:
    """One channel of a recording, decoded once for all the rates that it is wanted at."""

    name: str
    signal: np.ndarray
    rate_hz: float

    @classmethod
    def of(cls, recording: "Recording") -> Self:
        if recording.samples > LONGEST_RECORDING_S * recording.known_rate_hz():
            raise BoltearError(
                f"{recording.name}: is longer than the tap test's limit of {LONGEST_RECORDING_S // 60} "
                "minutes. Cut it into one recording for each joint."
            )
        rate_hz = min(recording.known_rate_hz(), _HIGHEST_RATE_HZ)
        return cls(recording.name, recording.mono(rate_hz, needs_hz=RATE_HZ), rate_hz)

    def at(self, rate_hz: float) -> np.ndarray:
        return self.signal if rate_hz == self.rate_hz else soxr.resample(self.signal, self.rate_hz, rate_hz)

    def clips(self, start_s: np.ndarray, length_s: float, rate_hz: float) -> np.ndarray:
        """One row for each start, with a peak of 1. Silence stands for what lies outside the recording."""
        length = round(length_s * rate_hz)
        starts = np.round(start_s * rate_hz).astype(int) + length
        clips = sliding_window_view(np.pad(self.at(rate_hz), length), length)[starts]
        return clips / (np.abs(clips).max(axis=1, keepdims=True) + 1e-30)

    def taps(self) -> "Taps":
        """Refuses a sound that has none."""
        signal = self.at(RATE_HZ)
        starts = find_taps(signal)
        if not len(starts):
            raise BoltearError(
                f"{self.name}: no taps were found. Record a few firm hammer taps, about a second apart, "
                "with the microphone near the joint."
            )
        return Taps(starts / RATE_HZ, np.diff(starts, append=len(signal)) / RATE_HZ)


@dataclass(frozen=True, eq=False)
class Taps:
    time_s: np.ndarray
    clear_s: np.ndarray  # until the next tap, or the end of the recording


def rows(features: Features, which: np.ndarray) -> Features:
    return {name: values[which] for name, values in features.items()}


def stacked(parts: list[Features]) -> Features:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
