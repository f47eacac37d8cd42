"""How well a feature tells classes apart. Arrays have a row for each feature and a column for each record."""

from itertools import combinations

import numpy as np
from scipy.special import stdtr

from boltear_core.host import compiled

ROUNDING = 1e-5  # differences this small in a feature say nothing about the structure
_VALUES_AT_ONCE = 1 << 18
_FALSE_DISCOVERIES = 0.2
_FEWEST_PICKS = 100  # weak features still help when there are no strong ones


def information_gain(distances: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's gain in bits at its best split point, and that point: midway between two distances.

    `members` marks, row by row, the records of the class that is set against the rest.
    """
    count = distances.shape[1]
    if len(distances) > 1 and distances.size > _VALUES_AT_ONCE:
        halves = map(information_gain, np.array_split(distances, 2), np.array_split(members, 2))
        gains, splits = map(np.concatenate, zip(*halves, strict=True))
        return gains, splits
    order = np.argsort(distances, axis=1)
    ordered = np.take_along_axis(distances, order, axis=1)
    running = np.cumsum(np.take_along_axis(members, order, axis=1), axis=1)
    near, near_members, all_members = np.arange(1, count), running[:, :-1], running[:, -1:]
    counts = np.arange(count + 1)
    n_log_n = counts * np.log2(np.maximum(counts, 1))

    def bits(size: np.ndarray | int, inside: np.ndarray) -> np.ndarray:
        return n_log_n[size] - n_log_n[inside] - n_log_n[size - inside]

    left = bits(near, near_members) + bits(count - near, all_members - near_members)
    # Equal distances cannot be split. Rounding makes equal gains compare as equal.
    gains = np.where(np.diff(ordered, axis=1) > ROUNDING, (bits(count, all_members) - left) / count, 0).round(
        12
    )
    rows, best = np.arange(len(gains)), gains.argmax(axis=1)
    return gains[rows, best], (ordered[rows, best] + ordered[rows, best + 1]) / 2


def margin(distances: np.ndarray, members: np.ndarray) -> np.ndarray:
    """How much closer each row's members are than the rest, in standard deviations: settles equal gains."""
    inside, outside = (
        (distances * side).sum(axis=1) / np.maximum(side.sum(axis=1), 1) for side in (members, ~members)
    )
    return (outside - inside) / (distances.std(axis=1) + ROUNDING)


def most_separating(values: np.ndarray, classes: np.ndarray, count: int, tried: int = 0) -> np.ndarray:
    """Up to `count` rows, best first, by the t statistic between two classes.

    Each pair of classes picks in turn, so that one easy class cannot take every place. If the rows are the
    best of `tried` features, a pair stops where its picks could be luck (Benjamini and Hochberg's rule):
    features that fit by luck draw new records toward the largest class.
    """
    _, class_of, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    means = np.stack([values[:, class_of == label].mean(axis=1) for label in range(len(sizes))])
    freedom = max(len(classes) - len(sizes), 1)
    spread = np.sqrt(np.square(values - means[class_of].T).sum(axis=1) / freedom) + ROUNDING
    pairs = list(combinations(range(len(sizes)), 2))
    turn, strongest = np.full(len(values), count), np.zeros(len(values))
    for one, other in pairs:
        t = np.abs(means[one] - means[other]) / spread / np.sqrt(1 / sizes[one] + 1 / sizes[other])
        best = np.argpartition(-t, count)[:count] if len(t) > count else np.arange(len(t))
        best = best[np.argsort(-t[best], kind="stable")]
        if tried:
            places = np.arange(1, len(best) + 1)
            real = places[2 * stdtr(freedom, -t[best]) <= _FALSE_DISCOVERIES * places / tried]
            best = best[: max(real.max(initial=1), _FEWEST_PICKS // len(pairs))]
        turn[best] = np.minimum(turn[best], np.arange(len(best)))
        strongest = np.maximum(strongest, t)
    return np.lexsort((-strongest, turn))[: min(count, np.count_nonzero(turn < count))]


@compiled
def without_overlaps(
    signal: np.ndarray, start: np.ndarray, stop: np.ndarray, label: np.ndarray, room: np.ndarray
) -> np.ndarray:
    """Of stretches given best first, keep those that overlap no kept one, while their label has `room`."""
    kept, count = np.empty_like(signal), 0
    for new in range(len(signal)):
        clear = room[label[new]] > 0
        for place in range(count if clear else 0):
            old = kept[place]
            if signal[old] == signal[new] and start[old] < stop[new] and start[new] < stop[old]:
                clear = False
                break
        if clear:
            kept[count] = new
            count += 1
            room[label[new]] -= 1
    return kept[:count]
