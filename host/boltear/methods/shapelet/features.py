"""The features that a model has chosen: from records to one row each, and their form in the model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from boltear.methods.shapelet import shapelets, spectrum
from boltear.methods.shapelet.records import Layout, Records
from boltear.methods.shapelet.shapelets import Shapelet


@dataclass(frozen=True, eq=False)
class Features:
    shapelets: Sequence[Shapelet] = ()  # those most worth showing come first
    finest: int = 0  # the spectrum's finest division, or 0 if the spectrum is not used
    # Those in use, among the distances, the occurrences and the spectrum.
    columns: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def of(self, records: Records) -> np.ndarray:
        """(records, features)."""
        found = shapelets.transform(self.shapelets, records)
        parts = [found.distance.T, found.occurrence.T]
        if self.finest:
            parts.append(spectrum.features(records, self.finest))
        return np.hstack(parts, dtype=np.float32)[:, self.columns]

    def names(self, layout: Layout) -> list[str]:
        """Shapelets are numbered from 0, as in `shapelets`."""
        rate, unit = layout.frequency_unit
        names = [
            f"shapelet {number} {measure}, channel {layout.channels[shapelet.channel]}"
            for measure in ("distance", "occurrence")
            for number, shapelet in enumerate(self.shapelets)
        ]
        names += [
            f"band {number} {band.measure}, {band.low * rate:g} to {band.high * rate:g} {unit}, "
            f"channel {layout.channels[band.channel]}"
            for number, band in enumerate(spectrum.bands(len(layout.channels), self.finest))
        ]
        return [names[column] for column in self.columns]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return shapelets.to_arrays(self.shapelets) | {"columns": self.columns}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], finest: int, channels: int, labels: int) -> Self:
        """Raises ValueError for what `to_arrays` cannot have made."""
        chosen, columns = shapelets.from_arrays(arrays, channels, labels), arrays["columns"]
        if not isinstance(finest, int) or not (
            finest == 0 or finest in spectrum.divisions(spectrum.MAX_DIVISION)
        ):
            raise ValueError("its bands are out of range")
        on_offer = 2 * len(chosen) + len(spectrum.bands(channels, finest))
        if (
            columns.dtype != np.int64
            or columns.ndim != 1
            or not ((columns >= 0) & (columns < on_offer)).all()
        ):
            raise ValueError("its features are out of range")
        return cls(chosen, finest, columns)
