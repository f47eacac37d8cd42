"""Choose features for one set of training records. Records outside it have no say, and lend no shapelets."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from boltear.methods import Recipe
from boltear.methods.shapelet.candidates import Candidates
from boltear.methods.shapelet.quality import information_gain, margin, most_separating, without_overlaps

MIN_GAIN = 0.05
_PAPER_SHAPELETS_PER_RECORD, _PAPER_SHAPELETS = 10, 1000
_FIELD_FEATURES = 1000
_FIELD_FEATURES_PER_KIND = 50  # at least: kinds err on different records, and the report needs shapelets


class Kind(Enum):
    DISTANCE = "shapelet distances"
    DILATED = "dilated shapelet distances"
    OCCURRENCE = "shapelet occurrences"
    SPECTRUM = "spectrum"


@dataclass(frozen=True, eq=False)
class Table:
    """Every feature on offer, a row each: the candidates' distances, their occurrences, then the spectrum."""

    candidates: Candidates
    spectrum: np.ndarray  # (features, records)
    drawn: int = 0  # how many candidates these are the best of

    def values(self, rows: np.ndarray) -> np.ndarray:
        parts = self.candidates.distance, self.candidates.occurrence, self.spectrum
        values, first = np.empty((len(rows), self.spectrum.shape[1]), np.float32), 0
        for part in parts:
            inside = (rows >= first) & (rows < first + len(part))
            values[inside] = part[rows[inside] - first]
            first += len(part)
        return values

    def kinds(self) -> np.ndarray:
        distances = np.where(
            self.candidates.places["dilation"] > 1, np.array(Kind.DILATED), np.array(Kind.DISTANCE)
        )
        return np.concatenate(
            [distances, [Kind.OCCURRENCE] * len(distances), [Kind.SPECTRUM] * len(self.spectrum)]
        )

    def candidates_behind(self, rows: np.ndarray) -> np.ndarray:
        count = len(self.candidates)
        return np.unique(rows[rows < 2 * count] % max(count, 1))


@dataclass(frozen=True, eq=False)
class Selector:
    recipe: Recipe
    classes: np.ndarray  # of every record
    training: np.ndarray  # whether each record is in the set
    kinds: tuple[Kind, ...] = tuple(Kind)  # that the field recipe may use

    def choose(self, table: Table) -> np.ndarray:
        """The rows that a model is to use."""
        if self.recipe == "paper":
            return self._by_gain(table.candidates)
        lists = self.shortlists(table).values()
        best = self._separating(table, np.concatenate(list(lists)), 2 * table.drawn + len(table.spectrum))
        return np.unique(np.concatenate([best, *(rows[:_FIELD_FEATURES_PER_KIND] for rows in lists)]))

    def shortlists(self, table: Table) -> dict[Kind, np.ndarray]:
        """The best rows of each kind, best first. No other row can be chosen."""
        if self.recipe == "paper":
            return {Kind.DISTANCE: self._by_gain(table.candidates)}
        own = self.training[table.candidates.places["record"]]
        allowed, kinds = np.concatenate([own, own, np.ones(len(table.spectrum), bool)]), table.kinds()
        return {
            kind: self._separating(table, np.flatnonzero(allowed & (kinds == kind))) for kind in self.kinds
        }

    def gains(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's information gain and split point, for its own class against the rest."""
        return information_gain(*self._contest(candidates))

    def ranked(self, candidates: Candidates, room: int, min_gain: float = 0) -> np.ndarray:
        """Rows by falling gain, up to `room` for each class, less any that overlap a better one."""
        distances, members = self._contest(candidates)
        gain, _ = information_gain(distances, members)
        order = np.lexsort((-margin(distances, members), -gain))
        order = order[(self.training[candidates.places["record"]] & (gain >= min_gain))[order]]
        places = candidates.places[order]
        signal = places["channel"] * len(self.classes) + places["record"]
        stop = places["start"] + (places["length"] - 1) * places["dilation"] + 1
        rooms = np.full(self.classes.max() + 1, room)
        return order[
            without_overlaps(signal, places["start"].copy(), stop, self.classes[places["record"]], rooms)
        ]

    def _by_gain(self, candidates: Candidates) -> np.ndarray:
        total = min(_PAPER_SHAPELETS_PER_RECORD * int(self.training.sum()), _PAPER_SHAPELETS)
        return self.ranked(candidates, max(total // len(set(self.classes[self.training])), 1), MIN_GAIN)

    def _contest(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        own = self.classes[candidates.places["record"]]
        return candidates.distance[:, self.training], own[:, None] == self.classes[self.training]

    def _separating(self, table: Table, rows: np.ndarray, tried: int = 0) -> np.ndarray:
        values = table.values(rows)[:, self.training]
        return rows[most_separating(values, self.classes[self.training], _FIELD_FEATURES, tried)]
