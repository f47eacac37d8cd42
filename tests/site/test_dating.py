"""Times are right, or lie between their bounds."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boltear.site.store import open_store
from boltear.site.times import DAY_S
from boltear.site.visit import visit
from scripted_node import ScriptedNode

START_UTC = 1_767_225_600


def test_drift_between_two_visits_is_taken_out(call_on):
    node = ScriptedNode("a", START_UTC, drift=50e-6)
    call_on(node)
    node.listen(15 * DAY_S)
    node.rattle(1)
    node.listen(15 * DAY_S)
    (event,) = call_on(node).events
    assert event.when.time.timestamp() == pytest.approx(node.true_starts_utc[0], abs=0.01)  # drift: 65 s


def test_a_boot_that_no_host_saw_gets_bounds_as_wide_as_the_time_off(node, call_on):
    call_on(node)
    node.reboot(off_s=1000)
    node.listen(50)
    node.rattle(1)
    node.reboot(off_s=3000)
    node.listen(10)
    (event,) = call_on(node).events
    truth = node.true_starts_utc[0]
    assert event.row()["time"] is None
    assert event.when == pytest.approx((truth - 1000, truth + 3000), abs=3)


def test_another_laptops_visit_dates_a_boot(node, call_on, tmp_path):
    node.rattle(1)
    call_on(node, tmp_path / "other.db")
    node.reboot(off_s=5000)
    assert call_on(node).events[0].when == (START_UTC, START_UTC)


def test_nothing_bounds_the_start_of_a_log_that_nobody_saw(node, call_on):
    node.rattle(1)
    node.reboot(off_s=5000)
    (event,) = call_on(node).events
    assert event.when.earliest_utc == -math.inf
    assert (event.row()["earliest"], event.row()["latest"][:18]) == (None, "2026-01-01T01:23:2")


@pytest.mark.parametrize("error_s", [-START_UTC + 100, -3600, 3600])
def test_a_host_with_a_wrong_clock_gives_bounds_not_a_wrong_time(node, call_on, tmp_path, error_s):
    node.host_error_s = error_s
    call_on(node, tmp_path / "other.db")
    node.host_error_s = 0
    node.listen(7200)
    node.rattle(1)
    (event,) = call_on(node).events
    assert event.when.earliest_utc < node.true_starts_utc[0] < event.when.latest_utc


steps = st.tuples(
    st.sampled_from(["listen", "rattle", "reboot", "visit", "visit elsewhere", "wipe"]),
    st.integers(1, 20_000),
)


@settings(max_examples=120)
@given(st.lists(steps, max_size=25), st.sampled_from([-50e-6, 0, 50e-6]))
def test_any_history_is_dated_truly_and_reported_once(tmp_path_factory, history, drift):
    node, folder = ScriptedNode("a", START_UTC, drift=drift), tmp_path_factory.mktemp("stores")
    reported = []
    with open_store(folder / "site.db", create=True) as store:
        store.execute("PRAGMA synchronous = OFF")
        for step, seconds in [*history, ("visit", 0)]:
            if step in ("visit", "wipe"):
                reported += visit(node, store).events
            if step == "wipe":
                node.wipe()
            elif step == "visit elsewhere":
                node.status()
            elif step != "visit":
                getattr(node, step)(seconds)
    drifted_s = 0.01 + abs(drift) * (node.utc_s - START_UTC)
    for event, truth in zip(reported, node.true_starts_utc, strict=True):
        slack_s = drifted_s if event.when.is_known else 0
        assert event.when.earliest_utc - slack_s <= truth <= event.when.latest_utc + slack_s
