"""Draw candidate shapelets from records at random, and measure them against every record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltear.methods import Recipe
from boltear.methods.shapelet.distance import BATCH, Series, z_normalise
from boltear.methods.shapelet.records import Records

MIN_LENGTH = 3
MAX_SPAN = 65_536
_FIELD_LENGTHS = 5, 512  # longer stretches of random vibration never come again
_DILATED_LENGTHS = 7, 9, 11, 15

_PLACE = np.dtype(
    [*((name, np.int64) for name in ("record", "channel", "start", "length", "dilation")), ("radius", float)]
)


@dataclass(frozen=True, eq=False)
class Candidates:
    """A row for each candidate: where it was cut, and what it measures in every record."""

    places: np.ndarray
    distance: np.ndarray
    occurrence: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*((part.places, part.distance, part.occurrence) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.places[rows], self.distance[rows], self.occurrence[rows])


@dataclass(frozen=True, eq=False)
class Sampler:
    """An endless, repeatable series of batches. It never sees a label."""

    records: Records
    recipe: Recipe
    seed: int

    @property
    def longest(self) -> int:
        """The shortest record's length, unless that record is a stray far shorter than most."""
        lengths = self.records.lengths
        return int(min(max(lengths.min(), np.median(lengths) // 4), MAX_SPAN))

    def batch(self, number: int, count: int = BATCH) -> Candidates:
        """The first `count` candidates of a batch, less any flat ones. They share a channel and a size."""
        random = np.random.default_rng([self.seed, number])
        channel = int(random.integers(len(self.records.channels)))
        series = self.records.channels[channel]
        length, dilation = self.size(random, odd=number % 2 == 1)
        points = np.arange(length) * dilation
        sources = random.choice(np.flatnonzero(series.lengths > points[-1]), BATCH)
        # The first of these windows is the candidate. The rest show what is usual in its record.
        starts = random.integers(series.lengths[sources, None] - points[-1], size=(BATCH, 48))
        places = np.zeros(BATCH, _PLACE)
        places["record"], places["channel"], places["start"] = sources, channel, starts[:, 0]
        places["length"], places["dilation"] = length, dilation
        if self.recipe == "field":
            _adapt(places, starts, series.values[(series.starts[sources, None] + starts)[..., None] + points])
        shapes = z_normalise(series.values[(series.starts[sources] + places["start"])[:count, None] + points])
        shaped = shapes.any(axis=1)
        places = places[:count][shaped]
        found = series.match(shapes[shaped], dilation, places["radius"] if self.recipe == "field" else None)
        return Candidates(places, found.distance.astype(np.float32), found.occurrence.astype(np.float32))

    def size(self, random: np.random.Generator, *, odd: bool) -> tuple[int, int]:
        """A length and a dilation. Odd and even batches are of two sorts."""
        longest = self.longest
        if self.recipe == "paper":
            # Drawn evenly, nearly all lengths are too long to recur in vibration. So half favour short ones.
            length = (
                _log_uniform(random, MIN_LENGTH, longest) if odd else random.integers(MIN_LENGTH, longest + 1)
            )
            return int(length), 1
        low, high = _FIELD_LENGTHS[0], min(_FIELD_LENGTHS[1], longest)
        if odd:
            length = int(random.choice(_DILATED_LENGTHS))
            widest = (max(high, longest // 16) - 1) // (length - 1)
            if widest > 1:
                return length, _log_uniform(random, 2, widest)
        return _log_uniform(random, low, high), 1


def cut(series: Series, place: np.void) -> np.ndarray:
    """A candidate's z-normalised values."""
    record, _, start, length, dilation, _ = place.item()
    return z_normalise(series[record][start::dilation][:length])


def _adapt(places: np.ndarray, starts: np.ndarray, windows: np.ndarray) -> None:
    """Fit candidates to their own records, from (candidates, tries, points) windows drawn there."""
    # A blow or a rattle is brief, and even draws would miss it. So every fourth is the strongest of 16.
    rows, tries = np.arange(len(places)), np.zeros(len(places), int)
    tries[::4] = windows[::4, :16].var(axis=2).argmax(axis=1)
    places["start"] = starts[rows, tries]
    # The radius takes in about a tenth of the record's windows, and lies just clear of the last of them.
    differences = z_normalise(windows[:, 16:]) - z_normalise(windows[rows, tries])[:, None]
    places["radius"] = 1.01 * np.sort(np.sqrt(np.square(differences).mean(axis=2)))[:, 2] + 0.001


def _log_uniform(random: np.random.Generator, low: int, high: int) -> int:
    return min(int(low * ((high + 1) / low) ** random.random()), high)
