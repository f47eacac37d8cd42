"""Find records that share samples: copies, and overlapping windows of one recording.

Where two windows overlap, one of them starts inside the other. So a few short probes from each record are
looked up in all the others, and each hit is then compared over the whole overlap that it implies. All of this
works on fourth differences, which are mostly the sensor's noise: no two recordings have that in common, and
it outlasts a window's own offset, gain and trend.
"""

from collections.abc import Iterator

import numpy as np

from boltear.methods.shapelet.distance import Series
from boltear.methods.shapelet.records import Records

_ORDER = 4
_PROBE_PLACES = 0, 1 / 16, 1 / 4, 1 / 2  # of a record, in case its start is padded or faded in
_TIE = 1e-3  # of the mean difference: rounding makes a difference of zero look like either sign
_TABLE_BITS = 20
_MOST_HITS = 4096  # of one probe; a pure tone repeats it in every period
_MOST_FAILURES = 4
_MOST_COMPARED = 4096


def shared_samples(records: Records) -> list[tuple[int, int]]:
    """Pairs of records, the earlier one first."""
    first: dict[str, int] = {}
    pairs = {(first.setdefault(digest, record), record) for record, digest in enumerate(records.digests)}
    pairs |= _overlapping(max(records.channels, key=_liveliness))
    return sorted((one, other) for one, other in pairs if one != other)


def _liveliness(series: Series) -> int:
    return int(np.count_nonzero(np.diff(series.values[:: max(len(series.values) // 4096, 1)])))


def _overlapping(series: Series) -> set[tuple[int, int]]:
    width = 32 if np.median(series.lengths) >= 128 else 16
    noise = [np.diff(series[record], _ORDER).astype(np.float32) for record in range(len(series.lengths))]
    joined, starts = np.concatenate(noise), np.cumsum([0, *map(len, noise)])
    if len(joined) < width:
        return set()
    keys = _keys(np.concatenate([own > _TIE * np.abs(own).mean() for own in noise if len(own)]), width)
    probes = np.array(list(_probes(noise, starts, width)), int)

    wanted = np.zeros(1 << _TABLE_BITS, bool)
    wanted[keys[probes] % len(wanted)] = True
    places = np.flatnonzero(wanted[keys % len(wanted)])
    places = places[np.argsort(keys[places], kind="stable")]
    firsts, lasts = (np.searchsorted(keys[places], keys[probes], side) for side in ("left", "right"))

    windows, pairs = np.lib.stride_tricks.sliding_window_view(joined, width), set()
    for probe, first, last in zip(probes, firsts, lasts, strict=True):
        if last - first < 2:
            continue
        hits = places[first : last : -(-(last - first) // _MOST_HITS)]
        one, failures = int(np.searchsorted(starts, probe, "right")) - 1, 0
        hits = hits[(hits < starts[one]) | (hits >= starts[one + 1])]
        likeness = windows[hits] @ windows[probe] / np.linalg.norm(windows[hits], axis=1).clip(1e-20)
        likeness /= np.linalg.norm(windows[probe]).clip(1e-20)
        for hit in hits[np.argsort(-likeness, kind="stable")[: np.count_nonzero(likeness > 0.99)]]:
            other = int(np.searchsorted(starts, hit, "right")) - 1
            if (pair := (min(one, other), max(one, other))) in pairs:
                continue
            lag = (hit - starts[other]) - (probe - starts[one])
            if _same(noise[one][max(-lag, 0) :], noise[other][max(lag, 0) :], width):
                pairs.add(pair)
            elif (failures := failures + 1) == _MOST_FAILURES:
                break
    return pairs


def _keys(signs: np.ndarray, width: int) -> np.ndarray:
    """At each place, the next `width` signs as the bits of one number."""
    keys: np.ndarray = signs.astype(np.uint32)
    bits = 1
    while bits < width:
        keys, bits = keys[:-bits] << bits | keys[bits:], 2 * bits
    return keys


def _probes(noise: list[np.ndarray], starts: np.ndarray, width: int) -> Iterator[int]:
    for own, start in zip(noise, starts, strict=False):
        for place in {int(share * len(own)) for share in _PROBE_PLACES}:
            if place + width <= len(own) and 2 * np.count_nonzero(own[place : place + width]) > width:
                yield start + place


def _same(one: np.ndarray, other: np.ndarray, fewest: int) -> bool:
    """Whether two stretches agree but for a gain, at nearly all times and at most frequencies.

    Two recordings of one repeatable blow agree only while it is loud, and two of one tone only at its pitch.
    """
    count = min(len(one), len(other), _MOST_COMPARED)
    one, other = one[:count].astype(float), other[:count].astype(float)
    if count < fewest or not other.any():
        return False
    rest = one - other * (one @ other) / (other @ other)
    size = np.convolve(np.abs(one), np.ones(5) / 5, "same")
    moving = size > 0
    ours, left = np.abs(np.fft.rfft(np.array([one, rest]) * np.hanning(count)))
    return bool(
        np.count_nonzero(np.abs(rest[moving]) < 0.2 * size[moving]) > 0.85 * moving.sum()
        and np.mean(left < 0.1 * ours) > 0.5
    )
