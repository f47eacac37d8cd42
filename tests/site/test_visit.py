"""What a visit stores and says, on scripted histories."""

import shutil
import sqlite3
from dataclasses import replace
from itertools import count

import pytest

from boltear import stored_alerts, stored_events
from boltear.link import LinkError
from boltear.site.store import open_store
from boltear.site.store.arrivals import Missing
from boltear.site.store.database import StoreError
from boltear.site.times import DAY_S
from boltear.site.visit import visit
from scripted_node import ScriptedNode


def rattles(node, number, apart_s=3600):
    for _ in range(number):
        node.listen(apart_s)
        node.rattle(1)


def test_each_store_gets_each_event_once(node, call_on, db, tmp_path):
    rattles(node, 120)
    assert [event.seq for event in call_on(node).events] == list(range(120))
    assert call_on(node).events == []
    rattles(node, 1)
    assert [event.seq for event in call_on(node).events] == [120]
    assert call_on(node, tmp_path / "other.db").events == list(stored_events(db))


def test_a_calm_month_is_told_with_its_coverage(node, call_on):
    call_on(node)
    node.listen(30 * DAY_S)
    found = call_on(node)
    assert not (found.has_gap or found.has_fault)
    assert found.sentences() == [
        "leg A: no rattle heard in 30.0 days.",
        "Listened for 30.0 days of the 30.0 days (100%) since the last visit, at 2026-01-01 00:00:00 UTC.",
    ]


def test_time_off_is_a_gap_for_each_store_once(node, call_on, tmp_path):
    node.listen(100)
    call_on(node)
    node.listen(DAY_S)
    node.reboot(off_s=2 * DAY_S)
    node.listen(DAY_S)
    found = call_on(node)
    assert (found.coverage.listened_s, found.coverage.off_s) == (2 * DAY_S, 2 * DAY_S)
    assert found.has_gap and "(50%)" in found.sentences()[1]
    assert not call_on(node).has_gap
    assert call_on(node, tmp_path / "other.db").coverage.off_s == 2 * DAY_S


@pytest.mark.parametrize(
    ("off_s", "cause", "gap"), [(3, "restart", False), (600, "restart", True), (3, "power-on or reset", True)]
)
def test_only_a_short_planned_restart_is_no_gap(node, call_on, off_s, cause, gap):
    call_on(node)
    node.listen(30 * DAY_S)
    node.reboot(off_s, cause)
    assert call_on(node).has_gap == gap


def test_a_dead_microphone_is_no_calm_month(node, call_on):
    call_on(node)
    node.listen(DAY_S)
    node.fail("microphone dead", "check its wiring")
    node.listen(29 * DAY_S)
    found = call_on(node)
    assert found.has_fault and found.has_gap and not found.events
    assert found.sentences()[0] == "leg A: no rattle heard in 24.0 h."
    assert [alert.message for alert in found.alerts] == ["microphone dead (check its wiring)"]
    again = call_on(node)
    assert again.has_fault and not again.alerts
    node.faults = ()
    assert [alert.kind for alert in call_on(node).alerts] == ["recovered"]


def test_a_fault_seen_before_it_is_logged_is_alerted_once(node, call_on):
    node.listen(20)
    node.fail("microphone stuck")
    unwritten = node.log["notes"].pop()
    node.listen(1)
    assert [alert.kind for alert in call_on(node).alerts] == ["fault"]
    node.log["notes"].append(unwritten)
    node.listen(30)
    assert call_on(node).alerts == []


def test_past_crashes_are_one_alert(node, call_on):
    for _ in range(3):
        node.reboot(1, "restart")
        node.fail("crash", "MemoryError", lasts=False)
    found = call_on(node)
    assert found.has_fault
    assert [alert.message for alert in found.alerts] == ["crash (MemoryError), the last of 3 times"]
    assert not call_on(node).has_fault


def test_a_storm_that_overflowed_the_log_is_reported_as_missing(node, call_on):
    rattles(node, 5)
    call_on(node)
    rattles(node, 300, apart_s=10)
    node.oldest["events"] = 205
    found = call_on(node)
    assert found.missing == [Missing("events", 5, 204)] and found.has_gap
    assert len(found.events) == 100
    assert any("events 5 to 204" in sentence for sentence in found.sentences())
    assert call_on(node).missing == []


def test_a_wiped_nodes_events_are_not_taken_for_repeats(node, call_on, db):
    rattles(node, 2)
    call_on(node)
    node.wipe()
    rattles(node, 1)
    found = call_on(node)
    assert found.coverage.wiped and found.has_gap
    assert [event.seq for event in stored_events(db)] == [0, 1, 0]


def test_a_rattle_cut_by_a_power_loss_is_reported(node, call_on):
    node.rattle(500, ends=False)
    found = call_on(node)
    assert not found.events and any("hearing rattle now" in sentence for sentence in found.sentences())
    node.reboot(60)
    (event,) = call_on(node).events
    assert event.cut_short and event.end_s == 500


def cut_off(node, monkeypatch, pages):
    read, left = node.read, iter(range(pages))

    def read_some(stream, cursor):
        for page in read(stream, cursor):
            yield page
            if next(left, None) is None:
                raise LinkError("unplugged")

    monkeypatch.setattr(node, "read", read_some)


def test_a_visit_cut_off_at_any_page_changes_nothing_in_the_end(node, call_on, tmp_path, monkeypatch):
    node.listen(1)
    call_on(node, tmp_path / "start.db")
    for _ in range(3):
        rattles(node, 40, apart_s=60)
        node.fail("watchdog", lasts=False)
        node.reboot(5000)
    node.oldest["events"] = 7
    whole = call_on(node, shutil.copy(tmp_path / "start.db", tmp_path / "whole.db"))
    for pages in count():
        db = shutil.copy(tmp_path / "start.db", tmp_path / f"{pages}.db")
        with monkeypatch.context() as patch:
            cut_off(node, patch, pages)
            try:
                call_on(node, db)
                break
            except LinkError:
                assert list(stored_events(db)), "what was read can be queried at once"
        assert call_on(node, db) == whole
        assert list(stored_events(db)) == whole.events
        assert len(stored_alerts(db)) == len(whole.alerts) == 5
    assert pages == 5


def test_a_visit_that_dies_within_any_transaction_changes_nothing_in_the_end(node, call_on, tmp_path):
    call_on(node, tmp_path / "start.db")
    rattles(node, 6, apart_s=60)
    node.fail("watchdog", lasts=False)
    node.reboot(5000)
    whole = call_on(node, shutil.copy(tmp_path / "start.db", tmp_path / "whole.db"))
    for commits in count():
        db = shutil.copy(tmp_path / "start.db", tmp_path / f"{commits}.db")
        try:
            with open_store(db) as store:
                store.set_authorizer(refuse_commit(commits))
                visit(node, store)
            break
        except StoreError:
            assert call_on(node, db) == whole
    assert commits == 6


def refuse_commit(number):
    commits = count()

    def authorise(action, detail, *_):
        dies = (action, detail) == (sqlite3.SQLITE_TRANSACTION, "COMMIT") and next(commits) == number
        return sqlite3.SQLITE_DENY if dies else sqlite3.SQLITE_OK

    return authorise


def test_what_a_cut_off_visit_stored_is_reported_even_after_a_wipe(node, call_on, monkeypatch):
    rattles(node, 60, apart_s=1)
    with monkeypatch.context() as patch, pytest.raises(LinkError):
        cut_off(node, patch, 0)
        call_on(node)
    node.wipe()
    found = call_on(node)
    assert len(found.events) == 50 and [alert.kind for alert in found.alerts] == ["alarm"]


def test_news_is_told_again_until_it_has_been_shown(node, call_on, db):
    node.listen(1)
    call_on(node)
    rattles(node, 8, apart_s=10)
    node.fail("watchdog", lasts=False)
    node.reboot(5000)
    node.oldest["events"] = 2
    first = call_on(node, shown=False)
    assert [alert.kind for alert in first.alerts] == ["alarm", "fault", "lost"]
    assert first.missing and first.coverage.power_cuts == 1
    assert call_on(node, shown=False) == first
    rattles(node, 1)
    assert len(call_on(node, shown=False).events) == 7
    first.mark_shown(db)  # which covers nothing that came after it
    last = call_on(node)
    assert [event.seq for event in last.events] == [8] and not (last.alerts or last.has_gap)
    assert last.coverage.listened_s == 3601 and len(stored_alerts(db)) == 3


@pytest.mark.parametrize(("unsaved", "fault"), [(1, True), (1, False), (0, True)])
def test_a_node_that_cannot_save_is_not_called_calm(node, call_on, unsaved, fault):
    """A runtime from the release has the fault, but does not count what waits."""
    node.listen(100)
    node.unsaved_events = unsaved
    if fault:
        node.fail("storage")
    for _ in range(2):
        node.listen(100)
        text = " ".join(call_on(node).sentences())
        assert "no rattle" not in text and ("1 event that it has not saved" in text) == bool(unsaved)


def test_a_shared_name_is_pointed_out_until_one_is_renamed(node, call_on):
    twin = ScriptedNode("twin", node.utc_s)
    twin.identity = replace(twin.identity, name="leg A")
    assert call_on(node).shared_name is None
    assert (
        f"called leg A: hardware ids {node.identity.id}, {twin.identity.id}" in call_on(twin).sentences()[-1]
    )
    twin.identity = replace(twin.identity, name="leg B")
    assert call_on(twin).shared_name is None
