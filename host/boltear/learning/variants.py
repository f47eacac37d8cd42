"""Rows that stand for the unwanted things that a training set lacks.

A forest gives each empty region to whichever class is nearest. With little harmless sound to learn from, much
that it has never met then counts as a rattle. These rows claim the regions around the harmless ones.
"""

import numpy as np

_PER_WANTED_ROW = 3
_JUMPING_SHARE = 0.3  # of the features: a new sound is like a known one in most ways, and far off in a few
_JUMP = 1.8  # standard deviations


def with_variants(
    rows: np.ndarray, wanted: np.ndarray, drift: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The same rows, and then copies of unwanted ones that are moved at random.

    In each copy some features jump. All of them also move together, as the rows differ among themselves,
    by `drift` standard deviations.
    """
    rng, count = np.random.default_rng(seed), _PER_WANTED_ROW * int(wanted.sum())
    moves = rng.normal(0, _JUMP * rows.std(axis=0), (count, rows.shape[1]))
    moves *= rng.random(moves.shape) < _JUMPING_SHARE
    moves += drift / np.sqrt(2) * (rng.choice(rows, count) - rng.choice(rows, count))
    copies = rng.choice(rows[~wanted], count) + moves.astype(rows.dtype)
    return np.vstack([rows, copies]), np.pad(wanted, (0, count))
