"""Slide a recording's spectra onto those of training, so that a shift common to all modes says nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltear.methods.tap.field.features import STEP
from boltear.methods.tap.spectra import unit_rows
from boltear.methods.tap.taps import Features

_SIZE_REACH = round(0.03 / STEP)  # joints of one build differ this much in size
_RISE_REACH = round(0.006 / STEP)
_MOST_RISE = 0.002  # beyond this, other modes have been taken for the same ones
_SLIDING = ("lines", "strike", "pattern", "high pattern", "modes", "high modes")


@dataclass(frozen=True, eq=False)
class Reference:
    """The mean modes of training, below and above 7.5 kHz."""

    modes: np.ndarray
    high_modes: np.ndarray

    @classmethod
    def fit(cls, features: Features) -> Self:
        """From one row a recording, once they lie on each other."""
        means = [features[name].mean(axis=0) for name in ("modes", "high modes")]
        for _ in range(2):
            offsets = _offsets(features["modes"], means[0], _SIZE_REACH)
            means = [
                np.mean([_slid(row, offset) for row, offset in zip(features[name], offsets, strict=True)], 0)
                for name in ("modes", "high modes")
            ]
        return cls(*map(unit_rows, means))

    def aligned(self, features: Features) -> Features:
        """All the taps of a recording move together. Each gains its rise, from -1 to 1.

        Preload raises the low modes, which bend the contact, more than the high ones, which stay within a
        part. Temperature moves both alike, so it cancels.
        """
        (offset,) = _offsets(features["modes"].mean(axis=0, keepdims=True), self.modes, _SIZE_REACH)
        features = features | {name: _slid(features[name], offset) for name in _SLIDING}
        low = _offsets(features["modes"], self.modes, _RISE_REACH)
        high = _offsets(features["high modes"], self.high_modes, _RISE_REACH)
        return features | {"rise": ((low - high) * STEP / _MOST_RISE).clip(-1, 1)}


def _offsets(modes: np.ndarray, reference: np.ndarray, reach: int) -> np.ndarray:
    """How many steps each row lies above the reference, to a fraction of a step."""
    match = modes @ sliding_window_view(np.pad(reference, reach + 1), len(reference))[::-1].T
    best = 1 + match[:, 1:-1].argmax(axis=1)
    before, peak, after = (match[np.arange(len(best)), best + step] for step in (-1, 0, 1))
    fraction = (after - before) / (2 * np.maximum(2 * peak - before - after, 1e-9))
    return best - reach - 1 + fraction.clip(-0.5, 0.5)


def _slid(values: np.ndarray, offset: float) -> np.ndarray:
    whole, fraction = divmod(float(offset), 1)
    places = np.arange(values.shape[-1]) + int(whole)
    below, above = (values.take(places + step, axis=-1, mode="clip") for step in (0, 1))
    return below + fraction * (above - below)
