import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from boltear import BoltearError
from boltear.learning.confusion import Confusion
from boltear.learning.forest import Forest
from boltear.learning.mining import Growth, mined_trees
from boltear.learning.splits import group_folds


def fitted(seed, integer):
    rng = np.random.default_rng(seed)
    rows = rng.integers(-6, 6, (200, 4)) if integer else rng.normal(size=(200, 4))
    classes = (rows[:, 0] + rng.normal(size=200) > 0) + 1 * (rows[:, 1] > 1)
    trees = RandomForestClassifier(5, max_leaf_nodes=20, random_state=seed).fit(rows, classes).estimators_
    return rows, trees, Forest.from_sklearn(trees, integer=integer)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans())
def test_votes_equal_scikit_learns_trees(seed, integer):
    rows, trees, forest = fitted(seed, integer)
    expected = sum(np.eye(3, dtype=int)[tree.predict(rows).astype(int)] for tree in trees)
    assert (Forest.from_arrays(forest.to_arrays(), 4, 3).votes(rows, 3) == expected).all()
    assert len(forest.feature) <= sum(tree.tree_.node_count for tree in trees)


def walked(forest, row, classes):
    votes = [0] * classes
    for node in forest.roots:
        while forest.feature[node] >= 0:
            node = (
                node + 1
                if float(row[forest.feature[node]]) <= forest.threshold[node]
                else forest.branch[node]
            )
        votes[forest.branch[node]] += 1
    return votes


def test_floats_compare_as_floats_at_every_edge():
    edges = np.array([0, 1e-46, 1e-45, 0.1, np.float32(0.1), 1, 3.4e38, 1e39, np.inf, np.nan])
    edges = np.r_[edges, -edges]
    roots = np.arange(0, 3 * len(edges), 3, dtype=np.int32)
    feature, branch = np.tile(np.int32([0, -1, -1]), len(edges)), np.c_[roots + 2, roots // 3, 0 * roots + 20]
    forest = Forest(roots, feature, np.repeat(edges, 3), branch.ravel())
    with np.errstate(over="ignore"):
        rows = edges.astype(np.float32)[:, None]
    assert forest.votes(rows, 21).tolist() == [walked(forest, row, 21) for row in rows]


@pytest.mark.parametrize("count", [0, 1, 31, 32, 33, 100])
def test_rows_that_all_part_ways_each_get_their_own_votes(count):
    depth = np.arange(100, dtype=np.int32)  # each node sends one row to a leaf of its own
    feature, branch = np.int32([0] * 100 + [-1] * 101), np.r_[101 + depth, 0, 1 + depth]
    forest = Forest(np.int32([0]), feature, np.r_[98 - depth, 0 * feature[100:]], branch)
    rows = np.arange(count)[:, None]
    assert forest.votes(rows, 101).tolist() == [walked(forest, row, 101) for row in rows]


@pytest.mark.parametrize(("array", "value"), [("branch", 0), ("branch", 9999), ("feature", 4), ("roots", -1)])
def test_a_forest_that_would_walk_out_of_bounds_is_refused(array, value):
    arrays = fitted(0, True)[2].to_arrays()
    arrays[f"forest_{array}"][0] = value
    with pytest.raises(BoltearError, match="damaged"):
        Forest.from_arrays(arrays, 4, 3)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("pqrstuvw")), min_size=1), st.integers(2, 5)
)
def test_folds_keep_groups_whole_and_none_is_empty(examples, count):
    labels, groups = zip(*examples, strict=True)
    folds = group_folds(labels, groups, count, 0)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


def test_precision_recall_and_f1():
    table = Confusion.of("abcd", [0, 0, 0, 1, 2], [0, 0, 1, 1, 3]).by_label()
    assert table.rows == [["a", 3, 1, 2 / 3, 0.8], ["b", 1, 0.5, 1, 2 / 3], ["c", 1, None, 0, 0]]


def test_mining_keeps_to_its_nodes_and_finds_a_rare_class_that_a_plain_sample_lacks():
    rng = np.random.default_rng(0)
    rows, unheard = rng.integers(1000, size=(2, 40_000, 3))

    def is_rare(values):
        return (np.abs(values - 500) < 90).all(axis=1)

    found = []
    for focus in 0, 0.6:
        trees = mined_trees(rows, is_rare(rows), Growth(24, 400, 400, focus), seed=0)
        forest = Forest.from_sklearn(trees, integer=True)
        assert len(forest.feature) <= 400
        found.append(np.sum(forest.votes(unheard, 2).argmax(axis=1) != is_rare(unheard)))
    assert found[1] < found[0] / 2


@pytest.mark.parametrize(
    "spoil", [lambda part: part[:0], lambda part: part[None], lambda part: part.astype("f4")]
)
@pytest.mark.parametrize("array", ["roots", "feature", "threshold", "branch"])
def test_a_forest_of_the_wrong_shape_is_refused(array, spoil):
    arrays = fitted(0, True)[2].to_arrays()
    with pytest.raises(ValueError, match="malformed"):
        Forest.from_arrays(arrays | {f"forest_{array}": spoil(arrays[f"forest_{array}"])}, 4, 3)


def test_a_veto_silences_every_tree_above_its_value_and_changes_nothing_below():
    rows = np.random.default_rng(0).integers(0, 100, (500, 3))
    trees = [DecisionTreeClassifier(max_depth=n).fit(rows, rows[:, :2].sum(axis=1) % 3) for n in (1, 4, 6)]
    forest, above = Forest.from_sklearn(trees, integer=True), rows[:, 2] > 60
    votes = Forest.from_arrays(forest.vetoed(2, 60).to_arrays(), 3, 3).votes(rows, 3)
    assert (votes[above] == [3, 0, 0]).all() and (votes[~above] == forest.votes(rows[~above], 3)).all()
    last = Forest.from_arrays(forest.vetoed(2, 60, first_tree=2).to_arrays(), 3, 3).votes(rows, 3)
    spared = Forest.from_sklearn(trees[:2], integer=True).votes(rows, 3)
    assert (last[above] == spared[above] + [1, 0, 0]).all() and (last[~above] == votes[~above]).all()
