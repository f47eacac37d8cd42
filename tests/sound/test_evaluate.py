"""`evaluate` counts `detect`'s own events against what is marked."""

from dataclasses import replace

import pytest
import soundfile

import boltear
from boltear.methods.sound import clips
from boltear.report import Table
from tiny_sound import RATE_HZ, scene, tiny_model

BURSTS = [(2, 3), (10, 11), (20, 21)]


@pytest.fixture
def day(tmp_path):
    """Two of its three bursts are marked, and so is a stretch that has none."""
    soundfile.write(tmp_path / "day.wav", scene(30, BURSTS), RATE_HZ)
    (tmp_path / "day.txt").write_text("1.5\t3.0\trattle\n10.0\t11.0\trattle\n25.0\t26.5\trattle\n")
    return tmp_path / "day.wav"


def test_hits_misses_delay_and_each_false_event(day, monkeypatch):
    monkeypatch.setattr(clips, "MAX_HOURS", 0)  # the limit is training's alone
    report = boltear.evaluate(tiny_model(), day)
    (found,) = boltear.detect(tiny_model(), day)
    scores = report.scores
    assert (scores["events"], scores["hits"], scores["misses"], scores["false_alarms"]) == (3, 2, 1, 1)
    assert scores["noise_minutes"] == pytest.approx(26 / 60)
    assert scores["longest_delay_s"] == pytest.approx(found.events[0].start_s - 1.5)
    false, missed = (next(p for p in section.parts if isinstance(p, Table)) for section in report.sections)
    assert false.rows == [
        [str(day), found.events[2].start_s, found.events[2].end_s, found.events[2].confidence]
    ]
    assert missed.rows == [[str(day), 25, 26.5, None]]
    assert tiny_model().digest in report.verdict[-1]
    report.save(day.with_name("report.html"))


def test_a_plain_folder_is_all_harmless_and_its_alarms_are_counted(tmp_path):
    soundfile.write(tmp_path / "storm.wav", scene(30, [(2, 22)]), RATE_HZ)
    scores = boltear.evaluate(tiny_model(), tmp_path).scores
    assert (scores["false_alarms"], scores["alarms"], scores["alarms_from_false_events"]) == (1, 1, 1)
    (tmp_path / "storm.txt").write_text("2.0\t22.0\trattle\n")
    scores = boltear.evaluate(tiny_model(), tmp_path).scores
    assert (scores["false_alarms"], scores["alarms"], scores["alarms_from_false_events"]) == (0, 1, 0)


def test_a_file_from_the_training_set_is_named_under_any_name(day):
    model = replace(tiny_model(), settings=tiny_model().settings | {"trained_on": [clips.file_digest(day)]})
    assert "training set" not in " ".join(boltear.evaluate(tiny_model(), day).verdict)
    assert "renamed.wav" in boltear.evaluate(model, day.rename(day.with_name("renamed.wav"))).verdict[0]
