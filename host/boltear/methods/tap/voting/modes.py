"""Compare a tap's spectral lines with those of training taps, allowing for a common shift in frequency."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boltear.methods.tap.spectra import unit_rows
from boltear.methods.tap.voting.profiles import LINE_HZ

SHIFTS = np.linspace(-0.008, 0.008, 161)  # relative changes in frequency


@dataclass(frozen=True, eq=False)
class Modes:
    lines: np.ndarray  # the mean of some taps' lines

    def compare(self, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each tap, the shift that fits best, and the correlation at that shift."""
        match = unit_rows(lines) @ self._shifted.T
        return SHIFTS[match.argmax(axis=1)], match.max(axis=1)

    @cached_property
    def _shifted(self) -> np.ndarray:
        return unit_rows(np.interp(LINE_HZ / (1 + SHIFTS[:, None]), LINE_HZ, self.lines).astype(np.float32))
