"""What a visit says of faint sound that goes on, or that has overflowed the node's log."""

import random

import pytest

import boltear
from boltear.sound.frames import to_words
from boltear_edge import log, ring
from node.simulation import CALM, PORT, SimulatedBoard
from site_rig import ringing, scene_of
from tiny_sound import faint_model, tiny_model


def listening_to(sim, model, sound):
    boltear.flash(model, PORT)
    return sim.start(SimulatedBoard(to_words(sound).tobytes(), sim.board.storage.files))


def test_a_faint_sound_that_goes_on_is_never_called_calm_and_alarms_once(sim, tmp_path):
    listening_to(sim, faint_model(), scene_of(45, (1, ringing(1, 30))))
    db, alarms = tmp_path / "site.db", []
    for wait_s in 8, 6, 10:
        sim.sleep(wait_s)
        visit = boltear.pull(PORT, db)
        assert "only faint" in visit.sentences()[0] and "hearing faint rattle now" in str(visit.sentences())
        assert "No rattle" not in boltear.history_report(db).verdict[0]
        alarms.append(len(visit.alerts))
    sim.sleep(12)
    assert alarms == [0, 1, 0] and not boltear.pull(PORT, db).alerts
    (finding,) = boltear.stored_findings(db)
    assert (finding.events, finding.faint_events) == (1, 1) and finding.rattle_s == pytest.approx(30, abs=1)


@pytest.mark.parametrize("model", [faint_model, tiny_model])
def test_clips_reach_their_finding_though_their_signatures_were_dropped(sim, tmp_path, monkeypatch, model):
    monkeypatch.setattr(ring, "_BLOCK_BYTES", 320)
    monkeypatch.setitem(log.CAPACITY, "parts", 8)
    board = listening_to(sim, model(), scene_of(4, (1.5, ringing(2, 1))))
    db = tmp_path / "site.db"
    sim.sleep(20)
    board.play(to_words(scene_of(4, (1.5, ringing(2, 1, rms=0.03)))).tobytes())  # so the first clips stay
    sim.sleep(80)
    board.play(CALM)
    sim.sleep(2)
    visit = boltear.pull(PORT, db)
    assert [each.stream for each in visit.missing] == ["parts"]
    assert ("only faint" in visit.sentences()[0]) == (model is faint_model)
    (finding,) = (each for each in boltear.stored_findings(db) if each.kind == "resonant")
    assert finding.clips == visit.status.clips[0] == 2 and finding.alarms == 1
    assert not boltear.pull(PORT, db).alerts and finding in boltear.stored_findings(db)


def test_a_sound_of_which_only_clips_are_left_is_a_finding_with_no_confidence(sim, tmp_path, monkeypatch):
    monkeypatch.setattr(ring, "_BLOCK_BYTES", 320)
    monkeypatch.setitem(log.CAPACITY, "parts", 8)
    board = listening_to(sim, faint_model(), scene_of(4, (1.5, ringing(2, 1))))
    sim.sleep(20)
    board.play(to_words(scene_of(4, (1.5, ringing(3, 1)))).tobytes())
    sim.sleep(80)
    boltear.pull(PORT, tmp_path / "site.db")
    later, earlier = boltear.stored_findings(tmp_path / "site.db")
    assert earlier.clips == 2 and earlier.row()["confidence"] is None and later.confidence > 0.5


def test_a_part_whose_event_a_power_cut_took_is_still_reported(sim, tmp_path):
    boltear.flash(tiny_model(), PORT)
    files, sound = dict(sim.board.storage.files), scene_of(40, (2, ringing(1, 1)), (10, ringing(1, 1)))
    bare = 0
    for cut in range(1, 10):
        board = sim.start(SimulatedBoard(to_words(sound).tobytes(), files))
        board.storage.cut_at, board.storage.rng, db = cut, random.Random(cut), tmp_path / f"{cut}.db"
        while board.now < 390_000 and not sim.power_cuts:
            sim.step()
        board.storage.cut_at = None
        board.play(CALM)
        events = boltear.pull(PORT, db).events
        if boltear.stored_findings(db):
            assert "No rattle" not in boltear.history_report(db).verdict[0]
            bare += not events
    assert bare
