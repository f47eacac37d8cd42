"""Chosen shapelets: what a model keeps of each, and the transform from records to their matches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from boltear.methods.shapelet.distance import BATCH, Matches
from boltear.methods.shapelet.records import Records

PEAK_POINTS = 30


@dataclass(frozen=True, eq=False)
class Shapelet:
    values: np.ndarray  # z-normalised
    channel: int
    dilation: int  # samples from one of its points to the next
    label: int  # of the record that it was cut from
    radius: float  # a window within this distance is an occurrence
    gain: float  # in bits, for its label against the rest, on the training records
    split: float  # the distance at which that gain is reached


def transform(shapelets: Sequence[Shapelet], records: Records) -> Matches:
    """Match every shapelet with every record."""
    size = len(shapelets), len(records)
    found = Matches(np.zeros(size), np.zeros(size, np.int64), np.zeros(size))
    alike = defaultdict(list)
    for row, shapelet in enumerate(shapelets):
        alike[shapelet.channel, len(shapelet.values), shapelet.dilation].append(row)
    for (channel, _, dilation), rows in alike.items():
        for first in range(0, len(rows), BATCH):
            batch = rows[first : first + BATCH]
            shapes = np.array([shapelets[row].values for row in batch])
            radii = np.array([shapelets[row].radius for row in batch])
            for whole, part in zip(
                found, records.channels[channel].match(shapes, dilation, radii), strict=True
            ):
                whole[batch] = part
    return found


def peak_count(values: np.ndarray) -> int:
    """The paper's measure of a shape: its peaks in the first 30 points. A flat top is one peak."""
    slopes = np.sign(np.diff(values[:PEAK_POINTS]))
    return int(np.sum(np.diff(slopes[slopes != 0]) < 0))


def to_arrays(shapelets: Sequence[Shapelet]) -> dict[str, np.ndarray]:
    whole = [(len(s.values), s.channel, s.dilation, s.label) for s in shapelets]
    return {
        "shapelet_values": np.concatenate([np.empty(0), *(s.values for s in shapelets)]),
        "shapelet_integers": np.array(whole, np.int64).reshape(-1, 4),
        "shapelet_floats": np.array([(s.radius, s.gain, s.split) for s in shapelets]).reshape(-1, 3),
    }


def from_arrays(arrays: Mapping[str, np.ndarray], channels: int, labels: int) -> list[Shapelet]:
    """Raises ValueError for arrays that `to_arrays` cannot have made: the kernels check no bounds."""
    values, whole, floats = (arrays[f"shapelet_{name}"] for name in ("values", "integers", "floats"))
    if not (
        values.dtype == floats.dtype == np.float64 and values.ndim == 1 and floats.shape == (len(whole), 3)
    ):
        raise ValueError("its shapelets are malformed")
    in_range = (whole >= (1, 0, 1, 0)) & (whole < (1 << 31, channels, 1 << 31, labels))
    finite = np.isfinite(values).all() and np.isfinite(floats).all()
    if not (in_range.all() and finite and whole.dtype == np.int64 and whole[:, 0].sum() == len(values)):
        raise ValueError("its shapelets are out of range")
    pieces = np.split(values, np.cumsum(whole[:, 0]))[:-1]
    rows = zip(pieces, whole.tolist(), floats.tolist(), strict=True)
    return [Shapelet(piece, *integers[1:], *reals) for piece, integers, reals in rows]
