"""Rattles that are too faint to be events, from the sound to the alarm."""

import numpy as np
import pytest
import soundfile

import boltear
from boltear.sound.alarms import heard_parts
from boltear.sound.model import SoundModel
from site_rig import place_of, ringing, scene_of
from tiny_sound import RATE_HZ, faint_model, scene


def gusts(*bodies):
    return scene_of(4 * len(bodies) + 2, *((2 + 4 * n, ringing(body, 1)) for n, body in enumerate(bodies)))


def kept_s(sound):
    parts = heard_parts(SoundModel.from_model(faint_model()), np.array_split(sound, 3))
    return [part.start_ms // 1000 for part in parts]


def test_only_a_sound_with_resonances_that_comes_again_or_lasts_is_kept():
    assert kept_s(gusts(1, 2, 3, 1, 4, 2)) == [14, 22]
    assert kept_s(scene_of(12, (2, ringing(1, 8)))) == [2]
    assert kept_s(scene(20, [(2, 3), (6, 7), (10, 18)])) == []


def test_a_sound_that_keeps_coming_does_not_make_the_node_forget_another():
    assert kept_s(gusts(1, *[2] * 8, 1))[-1] == 38


def test_faint_gusts_raise_an_alarm_with_a_clip_and_are_no_events(tmp_path, db):
    sound = gusts(1, 2, 1, 1, 3, 1, 1, 1)
    soundfile.write(tmp_path / "scene.wav", sound, RATE_HZ, "PCM_16")
    with boltear.Emulator(tmp_path / "scene.wav", fast=True) as node:
        boltear.flash(faint_model(), node.port)
        visit = boltear.pull(node.port, db)
    (found,) = boltear.detect(faint_model(), tmp_path / "scene.wav")
    (expected,), (alarm,) = boltear.alarms_in(found), visit.alerts
    assert not found.events and not visit.events and not visit.status.summary.events
    assert expected.start_s == pytest.approx(30, abs=0.5)
    assert [alarm.details[key] for key in ("events", "level_dbfs")] == [5, expected.level_dbfs]
    assert "only faint rattle" in visit.sentences()[0]

    (finding,) = boltear.stored_findings(db)
    assert (finding.events, finding.alarms, finding.model) == (5, 1, faint_model().digest)
    clip, _ = soundfile.read(boltear.save_stored_clips(tmp_path / "clips", db)[0])
    assert 9 < place_of(clip, sound)[0] < 10.5


def test_a_report_does_not_call_faint_rattling_calm(tmp_path, db):
    soundfile.write(tmp_path / "scene.wav", gusts(1, 1), RATE_HZ, "PCM_16")
    with boltear.Emulator(tmp_path / "scene.wav", fast=True) as node:
        boltear.flash(faint_model(), node.port)
        boltear.pull(node.port, db)
    assert boltear.history_report(db).verdict[0].startswith("Only faint rattling")
    boltear.mark(1, "harmless", db)
    assert boltear.history_report(db).verdict[0].startswith("No rattle heard")
