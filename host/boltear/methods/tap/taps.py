"""The taps of one recording, cut out and ready to measure."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltear.errors import BoltearError
from boltear.methods.tap.onsets import find_taps
from boltear.methods.tap.spectra import RATE_HZ

if TYPE_CHECKING:
    from boltear.recordings import Recording

LONGEST_RECORDING_S = 600
SHORTEST_RING_S, LONGEST_RING_S = 0.15, 0.4  # how much of each tap a model listens to

Features = dict[str, np.ndarray]  # by name, with one row a tap


@dataclass(frozen=True, eq=False)
class Taps:
    time_s: np.ndarray
    clear_s: np.ndarray  # until the next tap, or the end of the recording
    clips: np.ndarray  # LONGEST_RING_S from each onset, at RATE_HZ, with a peak of 1


def read_taps(recording: "Recording") -> Taps:
    """Refuses a recording that has none."""
    if recording.rate_hz and recording.samples > LONGEST_RECORDING_S * recording.rate_hz:
        raise BoltearError(
            f"{recording.name}: is longer than the tap test's limit of {LONGEST_RECORDING_S // 60} minutes. "
            "Cut it into one recording for each joint."
        )
    signal = recording.mono(RATE_HZ, needs_hz=RATE_HZ)
    starts = find_taps(signal)
    if not len(starts):
        raise BoltearError(
            f"{recording.name}: no taps were found. Record a few firm hammer taps, about a second apart, "
            "with the microphone near the joint."
        )
    length = round(LONGEST_RING_S * RATE_HZ)
    clips = sliding_window_view(np.pad(signal, (0, length)), length)[starts]
    clear_s = np.diff(starts, append=len(signal)) / RATE_HZ
    return Taps(starts / RATE_HZ, clear_s, clips / np.abs(clips).max(axis=1, keepdims=True))


def rows(features: Features, which: np.ndarray) -> Features:
    return {name: values[which] for name, values in features.items()}
