import numpy as np
import pytest

from boltear.learning.importance import importance, ranked
from boltear.learning.trees import PLAIN, Shape, grow_tree

SHAPE = Shape(trees=30, depth=20, min_split=2, leaves=64)
HONEST, GIVEAWAY, NOISE = range(3)


def recordings(groups_per_class, rows_per_group=60):
    """A feature that tells the classes apart roughly, one that only recognises the group, and noise."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(sum(groups_per_class)), rows_per_group)
    classes = np.repeat(np.arange(len(groups_per_class)), groups_per_class)[groups]
    rows = rng.normal(0, 100, (len(groups), 3))
    rows[:, HONEST] += 100 * classes
    rows[:, GIVEAWAY] += 2000 * rng.permutation(groups.max() + 1)[groups]
    return rows.astype(np.int32), classes, groups


def test_it_is_equation_13_computed_the_slow_way():
    rng = np.random.default_rng(0)
    rows = rng.integers(-20, 20, (400, 6)).astype(np.int32)
    classes = np.digitize(rows[:, 0] * rows[:, 1] + 5 * rows[:, 2], (-50, 50))
    shape, falls = SHAPE._replace(trees=7), []
    for number in range(shape.trees):
        rng = np.random.default_rng((5, number, 1))
        bag = PLAIN.draw(np.arange(len(rows)), None, rng)
        out = np.setdiff1d(np.arange(len(rows)), bag)
        tree, donors = grow_tree(rows, classes, bag, shape, PLAIN, rng), rng.permutation(out)
        shuffled = [np.where(np.arange(6) == column, rows[donors], rows[out]) for column in range(6)]
        falls.append([tree.score(rows[out], classes[out]) - tree.score(x, classes[out]) for x in shuffled])
    assert importance(rows, classes, None, shape=shape, seed=5) == pytest.approx(np.mean(falls, axis=0))


def test_a_feature_that_only_recognises_recordings_wins_by_rows_but_not_by_groups():
    rows, classes, groups = recordings([12, 12], 100)
    assert ranked(importance(rows, classes, None, shape=SHAPE))[0] == GIVEAWAY
    by_groups = importance(rows, classes, groups, shape=SHAPE)
    assert by_groups[HONEST] > 2 * max(by_groups[GIVEAWAY], by_groups[NOISE])


@pytest.mark.parametrize("few", [1, 2, 3])
def test_the_feature_of_a_class_with_few_groups_is_found(few):
    rows, classes, groups = recordings([25, few])
    rows = rows[:, [HONEST, NOISE]] + np.outer(classes, (1000, 0))
    balanced = 1 / np.bincount(classes)[classes]
    falls = importance(rows, classes, groups.astype(str), weights=balanced, shape=SHAPE)
    # Shuffling the one telling feature of two balanced classes costs half the accuracy of a tree that is
    # tested on both. That is two trees in three where a class has two groups.
    assert falls[0] > (0.27 if few == 2 else 0.42)
    assert abs(falls[1]) < 0.02


def test_a_mixture_is_out_of_the_bag_only_when_both_its_groups_are():
    rows, classes, second = recordings([12, 12], 100)
    groups = np.column_stack([100 + np.arange(len(rows)) % 6, second])
    falls = importance(rows, classes, groups, shape=SHAPE)
    assert falls[HONEST] > 2 * falls[GIVEAWAY]
    assert ranked(importance(rows, classes, groups[:, 0], shape=SHAPE))[0] == GIVEAWAY


def test_a_seed_gives_one_result_on_any_number_of_cores(monkeypatch):
    problem = recordings([4, 3])
    together = importance(*problem, shape=SHAPE, seed=1)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert np.array_equal(importance(*problem, shape=SHAPE, seed=1), together)
    assert not np.array_equal(importance(*problem, shape=SHAPE, seed=2), together)
