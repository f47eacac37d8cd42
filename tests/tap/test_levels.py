import pytest
from hypothesis import given
from hypothesis import strategies as st

from boltear.errors import BoltearError
from boltear.methods.tap.levels import Levels, order_levels
from boltear.progress import Progress


def ordered(labels, *how):
    return order_levels(dict.fromkeys(labels, 0.1), *how)


@pytest.mark.parametrize(
    "names",
    [
        ("0ftlb", "25ftlb", "100ftlb"),
        ("7,5 Nm", "12.5 Nm", "60 Nm"),
        ("torque-5", "torque-40"),
        ("M8-9Nm", "M8-30Nm"),
        ("30Nm", "25 ft-lb"),
        ("loose", "finger-tight", "partly_tight", "snug", "Tight", "overtightened"),
        ("fully loosened", "partially loosened", "fully tightened"),
        ("notTight", "good"),
        ("loose", "20Nm", "100Nm", "tight"),
        ("4 bolts loose", "1 bolt loose", "tight"),
        ("3-loose", "2-half", "1-tight"),
        ("high-damage", "low-damage"),
        ("severe damage", "moderate damage", "minor damage", "undamaged"),
        ("very loose", "slightly loose", "tight"),
        ("damage-30", "damage-10", "intact"),
        ("low torque", "medium torque", "high torque"),
    ],
)
def test_names_give_the_order(names):
    assert ordered(names) == Levels(names, True)


@given(st.lists(st.integers(0, 5000), min_size=2, max_size=8, unique=True))
def test_any_torques_sort_as_numbers(torques):
    assert ordered(f"{torque}Nm" for torque in torques).names == tuple(f"{t}Nm" for t in sorted(torques))


def test_names_without_an_order_are_arranged_by_ring_and_claim_no_loose_end():
    ring_s = {"amber": 0.02, "green": 0.05, "red": 0.01}
    assert order_levels(ring_s, None) == Levels(("red", "amber", "green"), False)
    assert order_levels(ring_s, "green") == Levels(("green", "amber", "red"), True)


def test_target_reverses_numbers_that_count_looseness():
    assert ordered(["0deg", "45deg", "90deg"], "90deg").names == ("90deg", "45deg", "0deg")


@given(st.permutations(["loose", "snug", "tight", "10Nm"]))
def test_an_order_given_by_the_user_always_wins(names):
    assert ordered(sorted(names), None, names) == Levels(tuple(names), True)
    assert ordered(names, names[0]).names[0] == names[0]
    assert ordered(["loose", "tight"], "tight").names == ("tight", "loose")


def test_only_a_guessed_order_is_told():
    progress, notes = Progress(), []
    progress.note = notes.append
    ordered(["low-damage", "high-damage"], None, ["low-damage", "high-damage"], progress)
    assert not notes
    ordered(["low-damage", "high-damage"], None, None, progress)
    assert "high-damage, low-damage, loosest first" in notes[0]


@pytest.mark.parametrize(
    ("target", "given", "message"),
    [
        ("lose", None, "not a label"),
        (None, ["loose"], "once for each of 'loose', 'tight'"),
        (None, ["loose", "tight", "tight"], "once for each"),
        ("tight", ["loose", "tight"], "Leave one out"),
    ],
)
def test_an_order_that_does_not_fit_the_labels_is_refused(target, given, message):
    with pytest.raises(BoltearError, match=message):
        ordered(["loose", "tight"], target, given)
