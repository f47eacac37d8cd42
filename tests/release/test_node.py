"""Today's runtime boots on the release's flash: two bundle-1 models, settings, and a log of four boots."""

import json
import shutil

import boltear
from release.node.make import HERE, play, whole_log


def test_a_node_keeps_its_log_and_hears_the_same_events_with_its_model(tmp_path):
    expected = json.loads((HERE / "expected.json").read_text())
    shutil.copytree(HERE / "boltear.flash", tmp_path / "state/boltear.flash")
    with play(3, tmp_path) as emulator, boltear.connect(emulator.port) as node:
        log, status = whole_log(node), node.status()
    assert {key: getattr(status.identity, key) for key in expected["identity"]} == expected["identity"]
    assert (status.state, status.faults, status.anchor.boot) == ("input ended", (), 5)
    assert [event["boot"] for event in log["events"]] == [2] * 3 + [4] * 3 + [5] * 3
    for stream, records in log.items():
        for record, old in zip(records, expected[stream], strict=True):
            by_todays_clock = {"start_ms", "end_ms"} if old["boot"] == 5 else set()
            assert all(record[key] == old[key] for key in old.keys() - by_todays_clock), (record, old)
