"""The whole node on real firmware, hearing an I2S microphone through PIO and DMA."""

from dataclasses import replace

import pytest
import soundfile

from boltear.boards import BOARDS
from boltear.errors import BoltearError
from boltear.findings.rule import AlarmRule
from boltear.link.client import bench, connect
from boltear.link.client import status as status_of
from boltear.link.flash import flash
from boltear.link.record import record
from boltear.site.findings import save_stored_clips
from boltear.site.visit import pull
from boltear.sound.events import find_events
from boltear.sound.frames import to_words
from boltear.sound.model import SoundModel
from boltear.sound.tables import WPES_FEATURES
from command import boltear, json_rows
from hard_sounds import as_model, every_feature_model, hard_sounds
from rigs import Pico
from rigs.models import filling_budget, grown_forest
from rigs.node import flashed_files, listened
from site_rig import place_of, ringing, scene_of
from tiny_sound import RATE_HZ, faint_model, scene, tiny_cue_model, tiny_model

pytestmark = pytest.mark.system

# The official firmware has TLS and more frozen modules, and about this much less heap.
OFFICIAL_FIRMWARE_BYTES = 7_000


def test_the_largest_forest_of_format_1_listens_on_without_clips():
    most_tables = every_feature_model(features=("mfcc1", "modes", *WPES_FEATURES))
    model = as_model(filling_budget(most_tables, hard_sounds(40), BOARDS["pico"]))
    files = flashed_files(model) | {"boot.py": b"ballast = bytearray(%d)" % OFFICIAL_FIRMWARE_BYTES}
    with Pico(files, words=to_words(scene(2)) >> 2) as pico:
        with connect(pico.port, timeout_s=120) as node:
            status = listened(node, 1)  # so it has passed its known frames
        assert status.identity.model == model.digest
        assert (status.faults, status.summary.dropped_s) == ((), 0)
        assert status.free_bytes >= 20_000
        assert not status.takes_clips and not pico.resets


def test_the_largest_new_model_keeps_clips_with_20_kb_free(tmp_path):
    """And in that room it can still record, be timed, and take another model."""
    small = SoundModel.from_model(tiny_cue_model())
    rows = small.alarm.stream().feed(hard_sounds(40)).features
    largest = replace(small, alarm=replace(small.alarm, forest=grown_forest(rows, 12, 121, 3)))
    with Pico(flashed_files(as_model(largest)), words=to_words(scene(2)) >> 2) as pico:
        with connect(pico.port, timeout_s=120) as node:
            status = listened(node, 0.3)
        assert (status.faults, status.summary.dropped_s, status.takes_clips) == ((), 0, True)
        assert status.free_bytes >= 20_000 and bench(pico.port).load < 0.5
        assert record(tmp_path, "wind", seconds=0.5, port=pico.port).gaps == []
        assert status_of(pico.port).takes_clips
        assert flash(tiny_model(), pico.port).model == tiny_model().digest and pico.resets == ["asked"]


def test_two_sounds_give_two_alarms_with_their_own_clips(tmp_path):
    sound, db = scene_of(7, (2.2, ringing(1, 0.5)), (4.6, ringing(2, 0.5))), tmp_path / "site.db"
    with Pico(flashed_files(tiny_model()), words=to_words(sound) >> 2) as pico:
        with connect(pico.port, timeout_s=120) as node:
            listened(node, 5.5)
        visit = pull(pico.port, db, rule=AlarmRule(events=1))
        assert status_of(pico.port).summary.dropped_s == 0
    assert [alert.details["finding"] for alert in visit.alerts] == [1, 2]
    for path, start_s in zip(save_stored_clips(tmp_path, db), (2.2, 4.6), strict=True):
        at_s, snr_db = place_of(soundfile.read(path)[0][-RATE_HZ * 5 // 4 :], sound)
        assert start_s - 0.7 < at_s < start_s + 0.1 and snr_db > 15


def test_a_faint_sound_that_comes_again_raises_an_alarm_with_a_clip(tmp_path):
    gusts = (2.2, ringing(1, 0.7)), (4.2, ringing(2, 0.7)), (6.2, ringing(1, 0.7))
    sound, db = scene_of(9, *gusts), tmp_path / "site.db"
    with Pico(flashed_files(faint_model()), words=to_words(sound) >> 2) as pico:
        with connect(pico.port, timeout_s=120) as node:
            listened(node, 7.8)
        visit = pull(pico.port, db, rule=AlarmRule(events=1))
        assert status_of(pico.port).summary.dropped_s == 0
    assert not visit.events and len(visit.alerts) == 1
    (path,) = save_stored_clips(tmp_path, db)
    assert 5.5 < place_of(soundfile.read(path)[0][-RATE_HZ * 5 // 4 :], sound)[0] < 6.3


def test_wrong_pins_fail_the_test_boot_and_the_node_listens_on():
    with Pico(flashed_files(tiny_model()), words=to_words(scene(1)) >> 2) as pico:
        connect(pico.port, timeout_s=120).close()
        with pytest.raises(BoltearError, match="runs on as it was: on a Pico, WS must be"):
            flash(None, pico.port, pins=[2, 4, 5])
        with pytest.raises(BoltearError, match="runs on as it was: the microphone gives no sound"):
            flash(None, pico.port, pins=[2, 3, 4])
        with connect(pico.port, timeout_s=120) as node:
            status = listened(node, 0.2)
    assert (status.identity.model, status.identity.settings["pins"]) == (tiny_model().digest, [16, 17, 18])


def test_blank_firmware_is_flashed_listens_and_gives_the_hosts_events(tmp_path):
    model, sound = tiny_model(), scene(7, [(3, 3.3), (4.1, 4.3), (5.2, 5.8)])
    model.save(tmp_path / "model")
    # A quarter of the level, for the default gain of 12 dB to restore.
    with Pico(words=to_words(sound) >> 2) as pico:
        boltear("flash", tmp_path / "model", "--port", pico.port, "--name", "mast", "--no-clips")
        with connect(pico.port, timeout_s=120) as node:
            listened(node, 6.6)
        pulls = [
            boltear("pull", "--port", pico.port, "--db", tmp_path / "site.db", "--format", "jsonl")
            for _ in range(2)
        ]
        assert pico.resets == ["asked", "asked"]  # after the installation, and for the test boot
    assert pulls[1].stdout == "" and "mast" in pulls[1].stderr
    rows = json_rows(pulls[0].stdout)
    assert [(row["node"], row["label"]) for row in rows] == [("mast", "rattle")] * 3, pulls[0].stderr

    # In the quiet opening, the node stops its microphone to write to flash. From there on it hears every
    # sample, so its events are exactly the host's on the same sound less a piece of that opening.
    def hosts_events(lost_samples):
        events = find_events(SoundModel.from_model(model), [sound[lost_samples:]])
        return [(event.start_s, event.end_s, event.confidence) for event in events]

    lost_samples = round((hosts_events(0)[0][0] - rows[0]["start_s"]) * RATE_HZ)
    assert 0 <= lost_samples < RATE_HZ
    pulled = [(row["start_s"], row["end_s"], row["confidence"]) for row in rows]
    assert pulled in map(hosts_events, range(max(lost_samples - 256, 0), lost_samples + 256))
