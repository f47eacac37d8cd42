"""A trained shapelet model at work, and its form in the model file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from boltear.errors import BoltearError
from boltear.methods import Verdict
from boltear.methods.labels import check_known
from boltear.methods.shapelet import shapelets, spectrum
from boltear.methods.shapelet.records import Layout, Records
from boltear.methods.shapelet.shapelets import Shapelet
from boltear.methods.shapelet.voting import Voter
from boltear.model_file import Model
from boltear.progress import Progress
from boltear.recordings import Dataset, Recording


@dataclass(frozen=True, eq=False)
class Classifier:
    recipe: str
    labels: tuple[str, ...]
    layout: Layout
    shapelets: Sequence[Shapelet]  # those most worth showing come first
    finest: int  # the spectrum's finest division, or 0 if the spectrum is not used
    columns: np.ndarray  # the voter's features, among the distances, the occurrences and the spectrum
    voter: Voter
    candidates: int  # how many the search drew
    trained_on: Sequence[str]  # the records' digests

    def shares(self, records: Records) -> np.ndarray:
        """Each record's vote, as (records, labels)."""
        found = shapelets.transform(self.shapelets, records)
        parts = [found.distance.T, found.occurrence.T]
        if self.finest:
            parts.append(spectrum.features(records, self.finest))
        return self.voter.shares(np.hstack(parts, dtype=np.float32)[:, self.columns])

    def judge(self, recording: Recording) -> Verdict:
        (shares,) = self.shares(self.layout.read([recording]))
        return Verdict(self.labels[shares.argmax()], round(float(shares.max()), 3))

    def assess(self, dataset: Dataset, progress: Progress) -> "Assessment":
        check_known(dataset, self.labels)
        records = self.layout.read([example.recording for example in dataset.examples], progress)
        progress.step("Matching shapelets")
        return Assessment(self, dataset, records, self.shares(records))

    def describe(self) -> dict[str, Any]:
        return {
            "channels": list(self.layout.channels),
            "rate_hz": self.layout.rate_hz,
            "min_samples": self.layout.min_samples,
            "training_records": len(self.trained_on),
            "candidates": self.candidates,
            "shapelets": len(self.shapelets),
            "features": len(self.columns),
            "trees": len(self.voter.forest.roots),
        }

    def to_model(self) -> Model:
        settings = {
            "layout": asdict(self.layout),
            "finest": self.finest,
            "candidates": self.candidates,
            "trained_on": list(self.trained_on),
        }
        arrays = shapelets.to_arrays(self.shapelets) | self.voter.to_arrays() | {"columns": self.columns}
        return Model("shapelet", self.recipe, self.labels, settings, arrays)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        settings, arrays = model.settings, model.arrays
        try:
            layout, finest, columns = Layout(**settings["layout"]), settings["finest"], arrays["columns"]
            chosen = shapelets.from_arrays(arrays, len(layout.channels), len(model.labels))
            if not 0 <= finest <= spectrum.MAX_DIVISION:
                raise ValueError("its bands are out of range")
            on_offer = 2 * len(chosen) + len(spectrum.bands(len(layout.channels), finest))
            if columns.dtype != np.int64 or not ((columns >= 0) & (columns < on_offer)).all():
                raise ValueError("its features are out of range")
            voter = Voter.from_arrays(arrays, len(columns), len(model.labels))
            history = settings["candidates"], settings["trained_on"]
        except (KeyError, TypeError, ValueError) as error:
            raise BoltearError(
                f"The shapelet model is damaged ({error}). Copy the model file again, or retrain."
            ) from error
        return cls(model.recipe, model.labels, layout, chosen, finest, columns, voter, *history)


@dataclass(frozen=True, eq=False)
class Assessment:
    """Labelled records, and the votes that they got."""

    classifier: Classifier
    dataset: Dataset
    records: Records
    shares: np.ndarray  # (records, labels); NaN for a record that could not be held out

    @property
    def truth(self) -> np.ndarray:
        return np.array([self.classifier.labels.index(example.label) for example in self.dataset.examples])

    @property
    def scored(self) -> np.ndarray:
        return ~np.isnan(self.shares[:, 0])
