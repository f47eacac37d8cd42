"""An alarm needs rattling that persists or recurs, and is raised once an episode."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boltear import AlarmRule, BoltearError
from boltear.findings.rule import Episode


def alarms(found):
    return [alert for alert in found.alerts if alert.kind == "alarm"]


@pytest.mark.parametrize(
    ("events", "length_s", "apart_s", "expected"),
    [
        (1, 9.9, 0, 0),
        (1, 10, 0, 1),
        (2, 5, 500, 1),
        (2, 5, 595, 0),
        (4, 0.5, 10, 0),
        (5, 0.5, 100, 1),
        (50, 0.5, 200, 0),
        (500, 3, 30, 1),
        (3, 20, 1799, 1),
        (3, 20, 1800, 3),
    ],
)
def test_the_default_rule(node, call_on, events, length_s, apart_s, expected):
    for _ in range(events):
        node.rattle(length_s)
        node.listen(apart_s)
    assert len(alarms(call_on(node))) == expected


def test_a_rattle_that_never_stops_raises_one_alarm_while_it_lasts(node, call_on):
    counts = []
    for ends in False, False, False, True:
        node.rattle(6, ends=ends)
        counts.append(len(alarms(call_on(node))))
    assert counts == [0, 1, 0, 0]


def test_an_earlier_event_that_is_logged_late_raises_no_second_alarm(node, call_on):
    node.rattle(1)
    unwritten = node.log["events"].pop()
    node.listen(2)
    node.rattle(12, ends=False)
    assert len(alarms(call_on(node))) == 1
    node.log["events"].append(unwritten)
    node.rattle(1)
    assert alarms(call_on(node)) == []


@pytest.mark.parametrize(("off_s", "expected"), [(5, 1), (4000, 2)])
def test_an_episode_outlasts_a_short_reboot(node, call_on, off_s, expected):
    call_on(node)
    node.rattle(20)
    node.reboot(off_s)
    node.rattle(20)
    assert len(alarms(call_on(node))) == expected


def test_rattling_adds_up_over_a_node_that_keeps_rebooting(node, call_on):
    call_on(node)
    for _ in range(5):
        node.rattle(1)
        node.reboot(5)
    assert len(alarms(call_on(node))) == 1


def test_two_gateways_give_an_alarm_the_same_id_and_time(node, call_on, tmp_path):
    seen = []
    for _ in range(4):
        node.listen(10)
        node.rattle(4)
        seen += alarms(call_on(node))
    (alarm,) = alarms(call_on(node, tmp_path / "other.db"))
    assert seen == [alarm]
    assert alarm.row()["time"] == "2026-01-01T00:00:40.000Z"
    assert alarm.message == (
        "finding 1: 12 s of rattle in 3 events, heard from 2026-01-01 00:00:10 UTC "
        "to 2026-01-01 00:00:42 UTC, confidence 0.90, model digest"
    )


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 8)), max_size=30))
def test_the_rule_agrees_with_a_count_made_second_by_second(spans):
    rule, episode = AlarmRule(6, 3, 20, 30), Episode(boot=1)
    rattling, events, found, expected, armed, now = set(), [], [], [], True, 0
    for silence, length in spans:
        start, now = now + silence, now + silence + length
        if trigger := episode.hear(start * 1000, now * 1000, rule):
            found.append(trigger.uptime_ms)
        armed |= silence >= rule.rearm_s
        events.append(now)
        for second in range(start, now + 1):
            recurs = sum(end > start - 20 for end in events) >= 3
            if armed and (recurs or len(rattling & set(range(second - 20, second))) >= 6):
                expected.append(second * 1000)
                armed = False
            rattling |= {second} - {now}
    assert found == expected


@pytest.mark.parametrize(
    "change", [{"rattle_s": 0}, {"rattle_s": 601}, {"events": 0}, {"rearm_s": float("nan")}]
)
def test_a_rule_that_cannot_work_is_refused(change):
    with pytest.raises(BoltearError, match="cannot work"):
        AlarmRule(**change)
