"""Variants of the unwanted rows keep a forest from claiming what it has never met."""

import numpy as np
import pytest

from boltear.learning.forest import Forest
from boltear.learning.mining import Growth, mined_trees
from boltear.learning.variants import with_variants


def cloud(seed, *centre):
    return (
        np.random.default_rng(seed).normal(np.pad(centre, (0, 6 - len(centre))), 30, (2000, 6)).astype("i4")
    )


ROWS, WANTED = np.vstack([cloud(0, 0), cloud(1, 300)]), np.repeat([False, True], 2000)


def share_found(rows, wanted, heard):
    forest = Forest.from_sklearn(mined_trees(rows, wanted, Growth(16, 800, 4000, 0.1), 0), integer=True)
    return (forest.votes(heard, 2)[:, 1] > 8).mean()


@pytest.mark.parametrize("drift", [0, 0.6])
def test_a_stranger_beyond_the_wanted_rows_is_no_longer_taken_for_one(drift):
    stranger, widened = cloud(2, 500), with_variants(ROWS, WANTED, drift, 0)
    assert share_found(ROWS, WANTED, stranger) > 0.9
    assert share_found(*widened, stranger) < 0.1
    assert share_found(*widened, cloud(3, 300)) > 0.8


def test_the_rows_are_kept_and_no_variant_is_wanted():
    rows, wanted = with_variants(ROWS, WANTED, 0.6, 0)
    assert rows.dtype == ROWS.dtype and (rows[:4000] == ROWS).all() and (wanted[:4000] == WANTED).all()
    assert len(rows) == len(wanted) > 4000 and not wanted[4000:].any()
