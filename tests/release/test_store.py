"""An event store that the release wrote."""

import json
import shutil

import pytest

from boltear.site.findings import stored_findings
from boltear.site.store import open_store
from boltear.site.store.alerts import gateway_id, outbox
from boltear.site.visit import visit
from release.store.make import HERE, contents, live_through, news

EXPECTED = json.loads((HERE / "expected.json").read_text())


def as_the_release(told):
    """Events have since gained two fields."""
    events = [{k: v for k, v in row.items() if k not in ("finding", "level_dbfs")} for row in told["events"]]
    return told | {"events": events}


@pytest.fixture
def db(tmp_path):
    return shutil.copy(HERE / "site.store", tmp_path / "site.db")


def test_it_is_read_whole_and_left_as_it_was(db):
    assert as_the_release(contents(db)) == EXPECTED["contents"]
    assert db.read_bytes() == (HERE / "site.store").read_bytes()


def test_it_is_whole_once_a_writer_has_upgraded_it(db):
    with open_store(db) as store:
        assert gateway_id(store) == EXPECTED["gateway"]
        assert [alert.id for alert in outbox(store)] == EXPECTED["outbox"]
    assert as_the_release(contents(db)) == EXPECTED["contents"]


def test_the_next_visit_carries_on_where_the_release_stopped(db):
    """It tells of a cut-off visit's event, ends a silence, and repeats no alarm."""
    with open_store(db) as store:
        told = news(visit(live_through(lambda node: node.status()), store))
    assert as_the_release(told) == EXPECTED["next visit"]


def test_its_events_are_one_finding_for_each_node_and_label(db):
    found = {(each.nodes, each.label): each.events for each in stored_findings(db)}
    assert found == {(("leg A",), "rattle"): 4, (("guy N",), "rattle"): 1, (("guy N",), "clank"): 1}
    assert {row["finding"] for row in contents(db)["events"]} == {1, 2, 3}
