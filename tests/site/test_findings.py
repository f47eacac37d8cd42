"""Findings, their alarms and their verdicts, on scripted histories."""

import time
from dataclasses import replace
from itertools import count

import pytest

import boltear
from boltear import BoltearError, Filter
from boltear.site.findings import mark, stored_findings
from boltear.site.times import DAY_S
from scripted_node import ScriptedNode, signs

BOLT, CHIME, SIGN = 1, 2, 3
_takes = count()


@pytest.fixture(autouse=True)
def same_takes(monkeypatch):
    """Whichever tests ran before."""
    monkeypatch.setitem(globals(), "_takes", count())


def hear(node, body, seconds=20, then_s=60, **options):
    node.rattle(seconds, signs=signs(body, next(_takes)), **options)
    node.listen(then_s)


def alarms(found):
    return [alert.details for alert in found.alerts if alert.kind == "alarm"]


def alarmed(found):
    return [alarm["finding"] for alarm in alarms(found)]


@pytest.fixture
def judge(db, node, monkeypatch):
    """Mark a finding at the scripted node's time."""

    def judge(finding, verdict, **options):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: node.utc_s)
            return mark(finding, verdict, db, **options)

    return judge


def test_a_chime_hides_no_rattle(node, call_on):
    for minute in range(90):
        hear(node, CHIME, 12, 30)
        if minute % 40 == 5:
            hear(node, BOLT, then_s=10)
    assert alarmed(call_on(node)) == [1, 2]  # the rattles are under 30 minutes apart, so one episode
    node.listen(1800)
    hear(node, BOLT)
    assert alarmed(call_on(node)) == [2]


def test_dropped_signatures_are_reported_as_they_may_be_faint_events(node, call_on):
    for _ in range(5):
        hear(node, BOLT, 1)
    node.oldest["parts"] = 3
    found = call_on(node)
    (lost,) = (alert for alert in found.alerts if alert.kind == "lost")
    assert "signatures 0 to 2" in lost.message and "faint events" in lost.message
    assert found.has_gap and len(found.events) == 5
    assert not call_on(node).missing


def test_a_period_whose_faint_events_were_dropped_is_not_called_calm(node, call_on, db):
    start_utc = node.utc_s
    node.listen(60)
    call_on(node)
    for _ in range(3):
        hear(node, BOLT, 1, 4000)
    node.log["events"].clear()
    node.log["summaries"] = [replace(summary, target_s=0) for summary in node.log["summaries"]]
    node.oldest["parts"] = 2
    call_on(node)
    report = boltear.history_report(db, Filter(since_utc=start_utc, until_utc=start_utc + 3700))
    assert "may have been faint rattling" in report.verdict[0]


def test_an_alarm_says_faint_only_if_its_finding_was_never_clear(node, call_on):
    hear(node, CHIME, 1)
    for body in BOLT, CHIME:
        hear(node, body, 12)
        node.log["events"].pop()
        node.log["parts"][-1] = replace(node.log["parts"][-1], is_faint=True)
    assert [alarm["faint"] for alarm in alarms(call_on(node))] == [True, False]


def test_stray_events_never_add_up(node, call_on, db):
    for body in range(100, 160):
        hear(node, body, 3, 5)
    assert alarms(call_on(node)) == [] and len(stored_findings(db)) == 60


def test_an_alarm_states_its_finding(node, call_on):
    node.listen(60)
    hear(node, BOLT, 1, 3600)
    for _ in range(5):
        hear(node, BOLT, 1, 9, level_dbfs=-37)
    (alarm,) = alarms(call_on(node))
    assert alarm == {
        **{"finding": 1, "first": "2026-01-01T00:01:00.000Z", "last": "2026-01-01T01:01:42.000Z"},
        **{"label": "rattle", "events": 5, "rattle_s": 5, "level_dbfs": -37, "confidence": 0.9},
        **{"model": "digest", "loudest": "leg A", "repeat": False, "faint": False},
    }


@pytest.mark.parametrize(("verdict", "repeats"), [(None, 3), ("loose", 0), ("harmless", 0)])
def test_an_unmarked_alarm_is_repeated_daily_while_the_sound_goes_on(node, call_on, judge, verdict, repeats):
    hear(node, BOLT)
    assert alarmed(call_on(node)) == [1]
    if verdict:
        judge(1, verdict)
    for hour in range(80):
        hear(node, BOLT, 1, 3600)
        if hour == 30:
            node.reboot(60)
    told = alarms(call_on(node))
    assert [(alarm["repeat"], alarm["events"]) for alarm in told[1:]] == [(True, 24)] * (repeats - 1)
    assert len(told) == repeats
    node.listen(DAY_S)
    hear(node, BOLT, 1)
    assert alarms(call_on(node)) == []


def test_a_rattle_that_never_stops_is_a_finding_that_repeats_daily(node, call_on, db):
    told = []
    for seconds in 6, 6, 3600, DAY_S, 3600, DAY_S:
        hear(node, BOLT, seconds, 0, ends=False)
        told.append([alarm["repeat"] for alarm in alarms(call_on(node))])
    assert told == [[], [False], [], [True], [], [True]]
    (open_finding,) = stored_findings(db)
    hear(node, BOLT, 1)
    assert alarms(call_on(node)) == []
    (finding,) = stored_findings(db)
    assert (finding.events, finding.alarms, finding.rattle_s) == (1, 3, open_finding.rattle_s + 1)


def test_a_harmless_finding_is_logged_and_silences_only_itself(node, call_on, judge, db):
    hear(node, CHIME)
    call_on(node)
    judge(1, "harmless", note="wind chime", by="site office")
    for body in CHIME, BOLT, CHIME:
        node.listen(3600)
        hear(node, body)
    found = call_on(node)
    assert alarmed(found) == [2] and [event.finding for event in found.events] == [1, 2, 1]
    row = stored_findings(db)[0].row()
    assert [row[key] for key in ("events", "verdict", "marked_by", "note", "marked")] == [
        *(3, "harmless", "site office", "wind chime", "2026-01-01T00:01:20.000Z")
    ]
    twin = ScriptedNode("leg B", node.utc_s)  # built alike, and nobody has listened to it
    hear(twin, CHIME)
    assert alarmed(call_on(twin)) == [3]
    assert len(judge(1, "loose").marks) == 2
    hear(node, CHIME)
    assert alarmed(call_on(node)) == [1]


@pytest.mark.parametrize("verdict", ["fixed", "test"])
def test_a_finding_that_returns_raises_a_new_alarm_at_once(node, call_on, judge, db, verdict):
    for check in range(3):
        hear(node, BOLT)
        (alert,) = call_on(node).alerts
        assert ("finding 1 is back" in alert.message) == stored_findings(db)[0].is_back == (check > 0)
        hear(node, BOLT)  # before the repair, and pulled after it
        judge(1, verdict)
        assert call_on(node).alerts == [] and not stored_findings(db)[0].is_back
        node.listen(10)


def test_a_rattle_that_goes_on_through_its_repair_alarms_again(node, call_on, judge):
    hear(node, BOLT, 60, 0, ends=False)
    call_on(node)
    judge(1, "fixed")
    counts = []
    for _ in range(3):
        hear(node, BOLT, 6, 0, ends=False)
        counts.append(len(alarms(call_on(node))))
    assert counts == [0, 1, 0]


def test_events_without_signatures_cannot_be_silenced(node, call_on, judge):
    for _ in range(2):
        node.rattle(20)
        node.listen(60)
        assert alarmed(call_on(node)) == [1]
        assert judge(1, "harmless").kind == "unsigned"


def test_the_loudest_node_is_named_whatever_its_gain(node, call_on, db):
    near = ScriptedNode("leg B", node.utc_s)
    node.identity.settings["gain_db"] = 12
    hear(node, BOLT, level_dbfs=-30)
    hear(near, BOLT, level_dbfs=-36)
    call_on(node)
    (alert,) = call_on(near).alerts
    (finding,) = stored_findings(db)
    assert "loudest at leg B" in alert.message
    assert (finding.nodes, finding.levels_dbfs, finding.rattle_s) == (("leg B", "leg A"), (-36, -30), 20)


def test_two_findings_that_turn_out_to_be_one_are_joined(node, call_on, judge, db):
    faint = [signs(BOLT, take, flipped=0.18) for take in (0, 1)]
    for each in faint:
        node.rattle(1, signs=each)
        node.listen(10)
    call_on(node)
    assert len(stored_findings(db)) == 2
    for _ in range(3):
        node.rattle(1, signs=signs(BOLT, flipped=0))
        node.listen(10)
    assert [(alarm["finding"], alarm["events"]) for alarm in alarms(call_on(node))] == [(1, 5)]
    assert [event.finding for event in boltear.stored_events(db, Filter.of(finding=2))] == [1] * 5
    assert judge(2, "loose").id == 1
    hear(node, SIGN)
    assert alarmed(call_on(node)) == [3]


def blended(body, other, bins):
    """The first `bins` of one body's signature, and the rest of another's."""
    return signs(body, flipped=0)[: bins // 4] + signs(other, flipped=0)[bins // 4 :]


@pytest.mark.parametrize(
    ("bins", "times", "verdict", "events"),
    [
        (72, 1, None, [41]),
        (72, 1, "harmless", [40, 1]),
        (72, 2, None, [40, 2]),  # it came back, as a twin joint would
        (20, 1, None, [40, 1]),
    ],
)
def test_a_gust_that_another_sound_spoilt_joins_its_finding_hours_later(
    node, call_on, judge, db, bins, times, verdict, events
):
    for _ in range(20):
        hear(node, BOLT, 1, 10)
    for _ in range(times):
        node.rattle(1, signs=blended(BOLT, CHIME, bins))
        node.listen(10)
    call_on(node)
    if verdict:
        judge(1, verdict)
    counts = []
    for _ in range(2):
        for _ in range(10):
            hear(node, BOLT, 1, 720)
        call_on(node)
        counts.append([finding.events for finding in stored_findings(db)])
    assert counts == [[30, times], events]


def test_a_twin_joint_has_its_own_alarm_beside_a_finding_that_never_rests(node, call_on):
    for minute in range(300):
        hear(node, BOLT, 1, 50)
        if minute in (10, *range(250, 255)):
            node.rattle(1, signs=blended(BOLT, CHIME, 72))
        node.listen(10)
    assert alarmed(call_on(node)) == [1, 3]


@pytest.mark.parametrize(
    ("weeks_s", "trend"),
    [((0, 5), "new"), ((2, 5), "rising"), ((5, 6), "steady"), ((5, 2), "falling"), ((5, 0), "silent")],
)
def test_the_trend(node, call_on, db, weeks_s, trend):
    for seconds in weeks_s:
        node.listen(2 * DAY_S)
        if seconds:
            hear(node, BOLT, seconds, 0)
        node.listen(5 * DAY_S)
    call_on(node)
    (finding,) = stored_findings(db)
    assert finding.trend == trend and list(finding.daily_s.values()) == [s for s in weeks_s if s]


def test_visits_at_any_pace_give_the_same_findings(node, call_on, db, tmp_path):
    for body in [BOLT, CHIME, BOLT, SIGN] * 6:
        hear(node, body, 3, 20)
        call_on(node)
    call_on(node, tmp_path / "once.db")
    assert stored_findings(db) == stored_findings(tmp_path / "once.db")
    assert boltear.stored_alerts(db) == boltear.stored_alerts(tmp_path / "once.db")
    assert [each.id for each in stored_findings(db, Filter.of(finding=3))] == [3]
    assert stored_findings(db, Filter.of(since="2026-02-01")) == []


@pytest.mark.parametrize(("finding", "verdict"), [(7, "loose"), (2**70, "loose"), (1, "tight")])
def test_a_wrong_mark_is_refused(node, call_on, db, finding, verdict):
    hear(node, BOLT)
    call_on(node)
    with pytest.raises(BoltearError, match=r"has no finding|is not a verdict"):
        mark(finding, verdict, db)
    assert stored_findings(db)[0].marks == ()
