"""Seeded runs with failing power, a failing link and a killed host: no logged event is lost or doubled."""

import itertools
import os
import random
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import boltear
from boltear import BoltearError
from boltear.link.records import read_clip
from boltear.site.history import stored_events
from boltear.site.visit import pull
from boltear.sound.frames import to_words
from boltear_core import records
from boltear_edge import log, ring
from node.simulation import BOOT_TEXT, CALM, KNOCKS, PORT, SimulatedBoard, quick_model
from site_rig import ringing, scene_of
from tiny_sound import faint_model

OLD, NEW = quick_model("rattle"), quick_model("buzz")
_ids = itertools.count()


class WitnessedBoard(SimulatedBoard):
    """Notes the key of each event that is whole in its flash after any write, open ones included."""

    write_interval_s = 1

    def __init__(self, files, seed):
        super().__init__(KNOCKS, files, first_tick=2**30 - 1500)
        self.hardware_id = f"{next(_ids):x}"
        self.now = seed % 20 * 128  # another part of the sound
        self.storage.rng = random.Random(seed)
        self.logged = set()

    def spend_writing(self, operation):
        self.witness()
        super().spend_writing(operation)

    def witness(self):
        size, files = records.size(records.EVENT), self.storage.files
        data = [data for name, data in files.items() if name.startswith("events.")]
        found = [chunk[i : i + size] for chunk in data for i in range(0, len(chunk), size)]
        for record in filter(
            records.is_whole,
            [*found, files.get("checkpoint", b"")[16 + records.size(records.SUMMARY) :][:size]],
        ):
            boot, _, _, start_hop, *_ = records.unpack(records.EVENT, record)
            self.logged.add((boot, start_hop))


@pytest.fixture(autouse=True)
def small_files(monkeypatch):
    monkeypatch.setattr(ring, "_BLOCK_BYTES", 128)  # four events, so that short runs cross many files


def calm_down(sim):
    sim.board.storage.cut_at = None
    sim.board.play(CALM)
    sim.sleep(0.2)


def assert_each_once(board, events):
    board.witness()
    assert len(board.logged) >= 3
    assert sorted((event.boot, round(event.start_s / 0.0128)) for event in events) == sorted(board.logged)
    assert sorted(event.seq for event in events) == list(range(len(events)))


def assert_signed_with_whole_clips(sim, events):
    """Returns how many clips there are."""
    parts = {(part.boot, part.start_ms) for part in sim.read("parts")}
    assert parts >= {(event.boot, event.start_ms) for event in events}
    with boltear.connect(PORT) as node:
        names = node.clip_names()
    files = sim.board.storage.files
    assert sorted(names) == sorted(name for name in files if name.startswith("clip.")) and len(names) <= 4
    assert all((clip.boot, clip.part_ms) in parts for clip in (read_clip(files[name]) for name in names))
    return len(names)


def bad_cable(rng, unplug_odds):
    def mangle(data):
        start = rng.randrange(len(data))
        stop = start + rng.choice([1, 1, 4, 100])
        if rng.random() < unplug_odds:
            raise OSError("unplugged")
        return {
            1: data[:start] + data[stop:],
            2: data[:stop] + data[start:],
            3: data[:start] + bytes([data[start] ^ 1 << rng.randrange(8)]) + data[start + 1 :],
            4: data[:start] + BOOT_TEXT + data[start:],
            5: BOOT_TEXT + data,
            6: data + data,
            7: b"",
        }.get(rng.randrange(30), data)

    return mangle


def test_a_power_cut_at_every_write_of_the_log(sim, flashed):
    def run(seed, cut_at):
        board = sim.start(WitnessedBoard(flashed, seed))
        board.storage.cut_at = cut_at
        sim.sleep(3.5)
        return board

    runs = clips = 0
    for seed in range(22):
        for cut_at in range(1, run(seed, None).storage.writes + 1):
            board = run(seed, cut_at)
            assert sim.power_cuts == 1
            if seed % 2:  # and again, in the recovery
                board.storage.cut_at = board.storage.writes + board.storage.rng.randint(1, 5)
                sim.cut_power()
            sim.sleep(2.5 * (len(board.logged) < 3))
            calm_down(sim)
            events = sim.read("events")
            assert_each_once(board, events)
            clips += assert_signed_with_whole_clips(sim, events)
            summaries = [(summary.boot, summary.start_ms) for summary in sim.read("summaries")]
            assert len(set(summaries)) == len(summaries)
            runs += 1
    assert runs >= 300 and clips >= runs / 2


def test_a_power_cut_at_every_write_of_a_faint_sound(sim):
    """It has no event. Once any write has held it, it is logged once, and its clips have their part."""
    boltear.flash(faint_model(), PORT)
    files, sound = dict(sim.board.storage.files), to_words(scene_of(20, (1, ringing(1, 19)))).tobytes()

    def run(cut_at):
        board = sim.start(SimulatedBoard(sound, files))
        board.write_interval_s, board.storage.cut_at, board.storage.rng = 2, cut_at, random.Random(cut_at)
        while board.now < 220_000 and not sim.power_cuts:
            sim.step()
        return board, board.now / 10_000 - sim.power_cuts

    late = clips = 0
    for cut_at in range(1, run(None)[0].storage.writes + 1):
        _, cut_s = run(cut_at)
        calm_down(sim)
        sim.cut_power()
        parts = sim.read("parts")
        assert all(part.is_faint for part in parts) and not sim.read("events")
        assert len({part.start_ms for part in parts}) == len(parts)
        clips += assert_signed_with_whole_clips(sim, [])
        if 10 < cut_s < 20:  # it has been kept, and goes on
            assert parts[-1].end_ms / 1000 > cut_s - 2.5
            late += 1
    assert late and clips


def test_a_power_cut_at_every_write_of_an_update(sim, flashed):
    def run(seed, cut_at):
        board = sim.start(WitnessedBoard(flashed, seed))
        sim.sleep(1.5)
        before = board.storage.writes
        board.storage.cut_at = cut_at and before + cut_at
        try:
            boltear.flash(NEW, PORT, gain_db=6)
        except BoltearError:
            return board, None
        return board, board.storage.writes - before

    runs, outcomes = 0, set()
    for seed in range(7):
        for cut_at in range(1, run(seed, None)[1] + 1):
            board, succeeded = run(seed, cut_at)
            assert sim.power_cuts == 1
            sim.sleep(0.6)
            calm_down(sim)
            status = boltear.status(PORT)
            assert (status.state, status.faults) == ("listening", ())
            # The whole of one setup or of the other, and the one that `flash` said.
            node = status.identity.model, status.identity.settings
            assert node == ((NEW.digest, {"gain_db": 6}) if succeeded else (OLD.digest, {}))
            events = sim.read("events")
            assert_each_once(board, events)
            assert {event.label for event in events if event.boot == events[0].boot} == {"rattle"}
            assert events[-1].label == status.identity.label
            runs, outcomes = runs + 1, outcomes | {status.identity.model}
    assert runs >= 250 and len(outcomes) == 2


def test_updates_over_a_bad_link(sim, flashed):
    for seed in range(60):
        board = sim.start(WitnessedBoard(flashed, seed))
        sim.sleep(1.5)
        calm_down(sim)
        sim.mangle = bad_cable(random.Random(seed), unplug_odds=0.005)
        assert sim.persist(lambda: boltear.flash(NEW, PORT)).model == NEW.digest
        assert_each_once(board, sim.persist(lambda: sim.read("events")))


def test_pulls_over_a_bad_link_with_power_cuts(sim, flashed, tmp_path):
    for seed in range(160):
        db = tmp_path / f"{seed // 20}.db"
        board, rng = sim.start(WitnessedBoard(flashed, seed)), random.Random(seed)
        sim.sleep(1.5)
        sim.mangle = bad_cable(rng, unplug_odds=0.03)
        board.storage.cut_at = board.storage.writes + rng.randint(1, 12)
        shown = []
        with suppress(BoltearError):
            shown += pull(PORT, db).events
        calm_down(sim)
        shown += sim.persist(lambda db=db: pull(PORT, db)).events
        assert_each_once(board, shown)
        assert_each_once(board, [event for event in stored_events(db) if event.node_id == board.hardware_id])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_pull_killed_at_any_point(sim, flashed, tmp_path):
    """A forked pull dies, with no clean-up, on entering or leaving an SQLite call.

    Most calls leave the store's files as they were, so it dies once for each state that those pass through.
    """
    board = sim.start(WitnessedBoard(flashed, 0))
    sim.sleep(1.5)
    calm_down(sim)
    sim.read("events")  # written, so that the fork's copy of the node has nothing of its own to write

    def killed_pull(db, survives):
        files, states = [Path(f"{db}{end}") for end in ("", "-wal", "-journal")], []

        def count(frame, event, function):
            if event.startswith("c_") and "Connection" in function.__qualname__:
                state = [file.exists() and file.read_bytes() for file in files]
                if [state] != states[-1:]:
                    states.append(state)
                if len(states) > survives:
                    os._exit(9)

        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        try:
            sys.setprofile(count)
            pull(PORT, db)
            os._exit(0)
        finally:
            os._exit(1)

    for survives in itertools.count():
        db = tmp_path / f"{survives}.db"
        code = killed_pull(db, survives)
        assert code in (0, 9)
        pull(PORT, db)
        assert_each_once(board, list(stored_events(db)))
        if code == 0:
            break
    assert survives >= 20


def test_a_power_cut_while_a_full_log_drops_its_oldest(sim, flashed, monkeypatch):
    monkeypatch.setitem(log.CAPACITY, "events", 4)
    for cut_at in range(1, 41):
        board = sim.start(WitnessedBoard(flashed, cut_at))
        sim.sleep(3)
        board.storage.cut_at = board.storage.writes + cut_at % 10 + 1
        sim.sleep(6)
        assert sim.power_cuts == 1
        calm_down(sim)
        with boltear.connect(PORT) as node:
            node.sync()
            pages = list(node.read("events"))
        board.witness()
        held = [(e.boot, round(e.start_s / 0.0128)) for page in pages for e in page.records]
        assert len(held) >= 4
        assert held == sorted(board.logged)[sum(page.missing for page in pages) :]
