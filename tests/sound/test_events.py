from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boltear.methods.sound.report import false_event_bound
from boltear.sound.events import events_from_votes
from boltear.sound.model import EventRule

TREES, FRAME_S = 10, 0.0128
RULE = (*astuple(EventRule(32, 200, 100, 78, lasting_onset=1536))[:5], TREES, 1, 2)
OTHER, TARGET, SIMILAR = range(3)


def votes(*runs):
    """Unanimous votes, from (label, frames) pairs."""
    return TREES * np.eye(3, dtype=int)[np.repeat(*np.array(runs).T)]


def events(*runs):
    return list(events_from_votes(RULE, [votes(*runs)]))


def test_an_event_spans_its_own_frames():
    (event,) = events((OTHER, 100), (TARGET, 40), (OTHER, 200))
    assert (event.start_s, event.end_s) == pytest.approx((100 * FRAME_S, 141 * FRAME_S))
    assert event.confidence == 1


def test_a_blip_is_no_event():
    assert events((OTHER, 100), (TARGET, 19), (OTHER, 200)) == []


@pytest.mark.parametrize(("pause", "count"), [(50, 1), (120, 2)])
def test_close_bursts_merge(pause, count):
    assert len(events((TARGET, 40), (OTHER, pause), (TARGET, 40))) == count


def test_a_similar_sound_must_last():
    assert events((OTHER, 50), (SIMILAR, 80), (OTHER, 300)) == []
    (event,) = events((OTHER, 50), (SIMILAR, 400), (OTHER, 300))
    assert (event.start_s, event.end_s) == pytest.approx((50 * FRAME_S, 451 * FRAME_S), abs=0.15)


@pytest.mark.parametrize("label", [TARGET, SIMILAR])
def test_three_hours_from_boot_are_one_event(label):
    (event,) = events((label, 843_750))
    assert event.start_s < 0.15
    assert event.end_s == pytest.approx(3 * 3600, abs=0.1)


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 300)), min_size=1, max_size=12), st.integers(1, 99)
)
def test_events_are_ordered_and_ignore_blocks(runs, blocks):
    whole, frames = events(*runs), votes(*runs)
    assert list(events_from_votes(RULE, np.array_split(frames, blocks))) == whole
    assert all(0 <= e.start_s < e.end_s <= (len(frames) + 1.01) * FRAME_S for e in whole)
    assert all(0 < e.confidence <= 1 for e in whole)
    assert all(first.end_s <= second.start_s for first, second in pairwise(whole))


def test_with_trees_of_its_own_each_kind_of_evidence_counts_only_its_own_votes():
    rule = (32, 2**28, 2**28, 78, 1536, TREES, 1, 2, 5, 1300, 900, 0, 0)
    assert list(events_from_votes(rule, [votes((TARGET, 400))])) == []
    (event,) = events_from_votes(rule, [votes((OTHER, 50), (SIMILAR, 80), (OTHER, 300))])
    assert (event.start_s, event.end_s) == pytest.approx((50 * FRAME_S, 131 * FRAME_S), abs=0.2)


def test_the_bound_for_no_alarms_is_the_rule_of_three():
    assert false_event_bound(0, 10) == pytest.approx(0.3, abs=0.001)
    assert false_event_bound(1, 1) == pytest.approx(4.744, abs=0.001)


TWO_TIERS = (32, 2**28, 2**28, 78, 7 * 256, TREES, 1, 2, 4, 1568, 4 * 256, 0, 5 * 256)


def tiers(*runs, rule=TWO_TIERS):
    """From (votes, frames) pairs."""
    frames = np.outer(np.repeat(*np.array(runs).T), [0, 0, 1])
    return [(e.is_faint, round(e.start_s, 1), round(e.end_s, 1)) for e in events_from_votes(rule, [frames])]


def test_lower_evidence_makes_a_faint_event_unless_more_soon_follows():
    assert tiers((4, 300), (0, 200)) == []
    assert tiers((6, 300), (0, 200)) == [(True, 0.2, 3.9)]
    assert tiers((6, 200), (9, 100), (0, 200)) == [(False, 0.2, 3.9)]


def test_a_faint_sound_that_goes_on_lengthens_no_clear_event():
    heard = tiers((6, 6200), (9, 100), (6, 300))
    assert [is_faint for is_faint, *_ in heard] == [True, False, True]
    assert heard[1][1:] == pytest.approx((79.4, 80.7), abs=0.15)


@given(st.lists(st.tuples(st.integers(0, TREES), st.integers(1, 500)), min_size=1, max_size=12))
def test_faint_events_cost_no_clear_one(runs):
    heard, alone = tiers(*runs), tiers(*runs, rule=(*TWO_TIERS[:-1], 0))
    clear = [(start, end) for is_faint, start, end in heard if not is_faint]
    assert len(clear) == len(alone) and not any(is_faint for is_faint, *_ in alone)
    assert all(a <= end and b >= start for (a, b), (_, start, end) in zip(clear, alone, strict=True))
