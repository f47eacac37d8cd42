"""`pull` from the real node code, over a real serial port."""

import shutil

import boltear
from command import boltear as run
from command import json_rows, rows, wait_until
from site_rig import Joint, write_scene
from tiny_sound import tiny_model


def pull(joint, db, status=0):
    return run("pull", "--port", joint.port, "--db", db, "--format", "jsonl", status=status)


def test_pull_gives_detects_events_once_to_each_store(tmp_path, db):
    sound = write_scene(tmp_path / "scene.wav", 30, [(2, 3), (10, 22), (29, 30)])
    tiny_model().save(tmp_path / "model")
    expected = rows("detect", tmp_path / "model", sound)
    with Joint(tmp_path, "leg A").start(sound) as joint:
        first, second, elsewhere = pull(joint, db), pull(joint, db), pull(joint, tmp_path / "other.db")
    assert second.stdout == ""
    assert len(expected) == 3 and "Listened for 30 s" in first.stderr and "ALARM: leg A" in first.stderr
    for result in first, elsewhere:
        for row, truth in zip(json_rows(result.stdout), expected, strict=True):
            assert row["node"] == "leg A" and row["time"]
            assert all(row[key] == truth[key] for key in ("start_s", "end_s", "label", "confidence"))


def test_a_dead_microphone_exits_with_3_and_no_rows(tmp_path, db):
    with Joint(tmp_path, "a").start(write_scene(tmp_path / "scene.wav", 60, silent_s=55)) as joint:
        result = pull(joint, db, status=3)
    assert result.stdout == "" and "microphone dead" in result.stderr


def test_a_power_cut_in_a_long_rattle(tmp_path, db):
    with Joint(tmp_path, "a").start(
        write_scene(tmp_path / "scene.wav", 200, [(0.5, 200)]), fast=False
    ) as joint:
        wait_until(lambda: (event := boltear.status(joint.port).event) and event.end_s > 1)
        assert boltear.pull(joint.port, db).events == []
        joint.cut_power()
        result = pull(joint.start(), db, status=3)
        assert not boltear.pull(joint.port, db).has_gap
    (row,) = json_rows(result.stdout)
    assert row["cut_short"] and row["time"] and row["end_s"] > 1
    assert "lost power or was reset 1 time" in result.stderr


def test_an_update_is_no_gap_but_a_reformat_is(tmp_path, db):
    sound = write_scene(tmp_path / "scene.wav", 3, [(1, 2)])
    with Joint(tmp_path, "a").start(sound) as joint:
        boltear.pull(joint.port, db)
        boltear.flash(tiny_model("clank"), joint.port)
        assert boltear.pull(joint.port, db).coverage.power_cuts == 0
        joint.cut_power()
        shutil.rmtree(joint.state / "boltear.flash")
        boltear.flash(tiny_model("clank"), joint.start(sound).port)
        assert boltear.pull(joint.port, db).coverage.wiped
    assert [(event.label, event.seq) for event in boltear.stored_events(db)] == [("rattle", 0), ("clank", 0)]


def test_a_missing_port_is_a_failure_that_makes_no_store(tmp_path, db):
    result = run("pull", "--port", tmp_path / "no port", "--db", db, status=1)
    assert "no port: cannot open" in result.stderr and not db.exists()
