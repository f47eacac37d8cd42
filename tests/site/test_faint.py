"""Rattles that are too faint to be events, from the sound to the alarm."""

from dataclasses import asdict

import numpy as np
import pytest
import soundfile

import boltear
from boltear.methods.sound.field.alarm import VOTERS, rule_at
from boltear.site.activity import node_activity
from boltear.site.store import read_store
from boltear.sound.alarms import group_parts, heard_parts
from boltear.sound.events import SoundEvent, find_events
from boltear.sound.listening import _with_faint
from boltear.sound.model import FrameForest, SoundModel
from site_rig import place_of, ringing, scene_of
from tiny_sound import RATE_HZ, faint_model, scene, tiny_model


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


def scripted(*spans):
    """A model whose votes are each span's (start_s, end_s, share), whatever the sound."""
    model = SoundModel.from_model(faint_model())

    class Scripted(FrameForest):
        def votes(self, frames):
            times_s, votes = (
                np.arange(len(frames.features)) * 0.0128,
                np.zeros((len(frames.features), 3), int),
            )
            for start_s, end_s, share in spans:
                votes[(times_s >= start_s) & (times_s < end_s), 1] = VOTERS * share
            return votes

    return SoundModel(
        Scripted(**asdict(model.alarm) | {"forest": model.alarm.forest}), "rattle", rule_at(None, 0.7, 0.75)
    )


def test_a_gusts_faint_tail_is_no_second_event():
    model, sound = scripted((3, 4, 0.9), (4, 7, 0.58)), scene_of(9, (3, ringing(1, 4)))
    assert [event.is_faint for event in find_events(model, [sound], with_faint=True)] == [False, True]
    assert len(heard_parts(model, [sound])) == 1


def test_another_faint_sound_just_before_each_gust_does_not_split_its_finding():
    starts_s = range(10, 60, 10)
    model = scripted(*(span for t in starts_s for span in [(t - 3, t + 0.3, 0.58), (t + 0.3, t + 1.1, 0.9)]))
    sound = scene_of(
        55, *(s for t in starts_s for s in [(t - 3, ringing(t, 3, rms=0.02)), (t, ringing(1, 0.8))])
    )
    alarms, findings = group_parts(heard_parts(model, [sound]))
    assert len(alarms) == 1 and len(set(findings)) == 1


def test_faint_sound_on_another_channel_bridges_no_clear_events():
    clear = [SoundEvent(start_s, start_s + 1, 0.9) for start_s in (2, 4, 6)]
    faint = [SoundEvent(*span_s, 0.6, is_faint=True) for span_s in [(0, 1), (1.5, 8), (9, 10)]]
    assert _with_faint(clear, faint) == [faint[0], *clear, faint[2]]


def test_faint_hiss_is_not_kept_for_the_ringing_that_follows_it():
    sound = scene(20, [(2, 14)]) + scene_of(20, (14, ringing(1, 3)))
    assert all(any(part.signs) for part in heard_parts(SoundModel.from_model(faint_model()), [sound]))


def test_faint_gusts_raise_an_alarm_with_a_clip_and_are_no_events(tmp_path, db):
    sound = gusts(1, 2, 1, 1, 3, 1, 1, 1)
    soundfile.write(tmp_path / "scene.wav", sound, RATE_HZ, "PCM_16")
    with boltear.Emulator(tmp_path / "scene.wav", fast=True) as node:
        boltear.flash(faint_model(), node.port)
        boltear.pull(node.port, tmp_path / "other.db")
        boltear.flash(tiny_model("squeak"), node.port)
        visit = boltear.pull(node.port, db)
    (found,) = boltear.detect(faint_model(), tmp_path / "scene.wav")
    (expected,), (alarm,) = boltear.alarms_in(found), visit.alerts
    assert not found.events and not visit.events
    assert expected.start_s == pytest.approx(30, abs=0.5)
    assert [alarm.details[key] for key in ("events", "label", "level_dbfs")] == [
        5,
        "rattle",
        expected.level_dbfs,
    ]
    assert expected.faint and alarm.details["faint"] and "of faint rattle in 5 events" in alarm.message
    assert "only faint" in visit.sentences()[0]

    (finding,) = boltear.stored_findings(db)
    assert (finding.events, finding.alarms, finding.model) == (5, 1, faint_model().digest)
    clip, _ = soundfile.read(boltear.save_stored_clips(tmp_path / "clips", db)[0])
    assert 9 < place_of(clip, sound)[0] < 10.5


def test_a_report_does_not_call_faint_rattling_calm(tmp_path, db):
    soundfile.write(tmp_path / "scene.wav", gusts(1, 1), RATE_HZ, "PCM_16")
    with boltear.Emulator(tmp_path / "scene.wav", fast=True) as node:
        boltear.flash(faint_model(), node.port)
        boltear.pull(node.port, db)
    (finding,) = boltear.stored_findings(db)
    for only in boltear.Filter(), boltear.Filter.of(label="rattle", finding=1):
        assert boltear.history_report(db, only).verdict[0].startswith("Only faint rattling")
    with read_store(db) as store:
        heard = node_activity(store, finding.node_ids[0], 0, ())
    assert heard.rattling.amount_s.tolist() == [pytest.approx(finding.rattle_s)]
    boltear.mark(1, "harmless", db)
    assert boltear.history_report(db).verdict[0].startswith("No rattle heard")


def test_an_alarm_is_not_called_faint_once_its_sound_has_been_clear():
    model = scripted(*((t, t + 1, 0.9 if t == 6 else 0.6) for t in range(2, 26, 4)))
    parts = heard_parts(model, [gusts(*[1] * 6)])
    assert [part.is_faint for part in parts] == [False, True, True, True, True]
    assert [alarm.faint for alarm in group_parts(parts)[0]] == [False]
