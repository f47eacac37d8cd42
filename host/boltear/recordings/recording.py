"""A recording of any format: its channels as stored, or one full-scale signal at a given rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from boltear.errors import BoltearError


@dataclass(frozen=True, eq=False)
class Recording:
    path: Path
    name: str
    rate_hz: float | None
    channels: tuple[str, ...]
    samples: int
    _values: np.ndarray

    def read(self, channels: Sequence[str] | None = None) -> np.ndarray:
        """float64 (samples, channels), in the file's units. `channels` picks and orders them by name."""
        for name in channels or ():
            if name not in self.channels:
                raise BoltearError(f"{self.name}: has no channel {name!r}.")
        return self._values[:, [self.channels.index(name) for name in channels or self.channels]]

    def mono(self, rate_hz: float, *, needs_hz: float = 0) -> np.ndarray:
        if self.rate_hz is None:
            raise BoltearError(f"{self.name}: does not state its sample rate. Give it with --rate.")
        if self.rate_hz < needs_hz:
            raise BoltearError(f"{self.name}: its rate is below {needs_hz:g} Hz. Record at a higher rate.")
        signal = self._values[:, self._values.var(axis=0).argmax()].astype(np.float32)
        return signal if rate_hz == self.rate_hz else soxr.resample(signal, self.rate_hz, rate_hz)

    def stream(self, rate_hz: float, *, needs_hz: float = 0) -> Iterator[np.ndarray]:
        signal = self.mono(rate_hz, needs_hz=needs_hz)
        return (signal[start : start + 65536] for start in range(0, len(signal), 65536))
