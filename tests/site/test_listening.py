"""From sound to findings and clips, through the node's own code."""

import numpy as np
import pytest
import soundfile

import boltear
from boltear.cli import app
from boltear.site.findings import marked_findings, stored_findings
from boltear.sound.alarms import group_parts, heard_parts
from boltear.sound.model import EventRule, SoundModel
from command import json_rows
from site_rig import Joint, place_of, ringing, scene_of
from tiny_sound import RATE_HZ, tiny_cue_model, tiny_model

TINY = SoundModel.from_model(tiny_model())
# As a day-one model does, it takes 0.7 s to declare an event, and holds it for a second.
SLOW = SoundModel(TINY.alarm, "rattle", EventRule(64, 6 * 64 + 32, 4 * 64, 78))


def findings_in(sound, model=SLOW):
    return group_parts(heard_parts(model, np.array_split(sound, 7)))[1]


@pytest.fixture
def run(capsys, db, monkeypatch):
    monkeypatch.setenv("BOLTEAR_DB", str(db))

    def run(*arguments):
        app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().out

    return run


def test_two_sounds_give_two_alarms_each_with_its_own_clips(tmp_path, db, run):
    # The second starts within the first one's event.
    sound = scene_of(30, (2, ringing(1, 11)), (13, ringing(2, 13)), (28, ringing(3, 0.5)))
    soundfile.write(tmp_path / "scene.wav", sound, RATE_HZ, "PCM_16")
    tiny_model().save(tmp_path / "model")
    with Joint(tmp_path, "leg A").start(tmp_path / "scene.wav") as joint:
        visit = boltear.pull(joint.port, db)
    expected = json_rows(
        run("detect", tmp_path / "model", tmp_path / "scene.wav", "--alarms", "--format=jsonl")
    )
    assert [row["start_s"] for row in expected] == pytest.approx([12, 23], abs=0.8)
    assert len(visit.events) == 2 and len(visit.alerts) == 2
    for alert, row in zip(visit.alerts, expected, strict=True):
        assert all(
            alert.details[key] == row[key] for key in ("finding", "events", "level_dbfs", "confidence")
        )
        assert alert.details["level_dbfs"] == pytest.approx(-25.4, abs=1)
        assert alert.when.latest_utc - visit.events[0].when.latest_utc == pytest.approx(
            row["start_s"] - 2, abs=0.1
        )
        assert len(str(alert.row())) < 1000  # what goes to a broker has no room for sound

    run("events", "--clips", tmp_path / "clips")
    for finding, (first_s, last_s) in {1: (1.5, 12), 2: (12, 25), 3: (27, 28)}.items():
        paths = list((tmp_path / f"clips/finding-{finding}").iterdir())
        assert len(paths) == (1 if finding == 3 else 2)
        for clip, rate_hz in map(soundfile.read, paths):
            start_s, snr_db = place_of(clip, sound)
            assert rate_hz == RATE_HZ and len(clip) > 1.4 * RATE_HZ
            assert first_s <= start_s <= last_s and snr_db > 15
            assert len(findings_in(clip, TINY)) == 1

    run("mark", 2, "harmless", "--note", "=chime")
    assert "'=chime" in run("findings", "--format=csv") and "harmless (" in run("findings")
    assert [row["clips"] for row in json_rows(run("findings", "--format=jsonl"))] == [2, 2, 1]
    (marked,) = marked_findings(db)
    assert (marked.id, marked.verdict, marked.model) == (2, "harmless", tiny_model().digest)
    assert [clip.dtype for clip in marked.clips] == [np.float32] * 2
    assert [each.verdict for each in stored_findings(db)] == [None, "harmless", None]


@pytest.mark.parametrize("model", [tiny_model, tiny_cue_model])
def test_a_rattle_on_two_channels_is_one_alarm(tmp_path, run, model):
    first, second = (2, ringing(1, 11)), (15, ringing(2, 11))
    sound = np.column_stack([scene_of(28, first), scene_of(28, first, second)])
    soundfile.write(tmp_path / "scene.wav", sound, RATE_HZ, "PCM_16")
    model().save(tmp_path / "model")
    rows = json_rows(run("detect", tmp_path / "model", tmp_path / "scene.wav", "--alarms", "--format=jsonl"))
    assert [(row["finding"], round(row["start_s"])) for row in rows] == [(1, 12), (2, 25)]


def test_a_steady_machine_neither_joins_nor_splits_short_rattles():
    gusts = [(18 + 4 * n, ringing(1 + n % 2, 0.8 + n / 100)) for n in range(4)]
    gusts += [(44 + 4 * n, ringing(1 + n % 2, 0.9 + n / 100)) for n in range(2)]
    # It runs for the first four gusts, with lines as strong as theirs. The model is made deaf to it.
    time_s = np.arange(34 * RATE_HZ) / RATE_HZ
    machine = sum(0.01 * np.sin(2 * np.pi * hz * time_s[:RATE_HZ] + hz) for hz in range(700, 9300, 217))
    quiet = scene_of(52, *gusts)
    loud = scene_of(52, (0, np.resize(machine, len(time_s))), *gusts)
    votes = SLOW.alarm.votes(SLOW.alarm.stream().feed(quiet))

    class Deaf(type(SLOW.alarm)):
        def votes(self, frames):
            return votes

    model = SoundModel(
        Deaf(*(getattr(SLOW.alarm, name) for name in SLOW.alarm.__dataclass_fields__)), "rattle", SLOW.rule
    )
    assert group_parts(heard_parts(model, [loud]))[1] == [1, 2] * 3


@pytest.mark.parametrize(("pitch", "findings"), [(1.005, [1, 1]), (0.995, [1, 1]), (1.03, [1, 2])])
def test_drift_does_not_split_a_finding(pitch, findings):
    assert findings_in(scene_of(9, (2, ringing(1, 1)), (6, ringing(1, 1, pitch)))) == findings


def test_sound_without_resonances_is_one_finding():
    hiss = np.random.default_rng(0).normal(0, 0.05, (3, RATE_HZ))
    sound = scene_of(22, *zip((9, 12, 15), hiss, strict=True), (19, ringing(1, 1)))
    assert findings_in(sound) == [1, 1, 1, 2]
