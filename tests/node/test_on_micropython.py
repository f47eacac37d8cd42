"""The node on real 32-bit MicroPython, with a Pico's heap and flash times, and a host now and then."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile

import boltear
from boltear.link import client, flash
from boltear.sound.export.bundle import build_bundle
from boltear.sound.export.mpy import compile_mpy
from boltear.sound.export.runtime import runtime_files
from node.simulation import words
from rigs import I386, i386_command
from tiny_sound import tiny_model

pytestmark = pytest.mark.system

LOOP_S = 12.8
SOUND = words(LOOP_S, [(1, 1.6), (4, 7), (10, 10.5)])


class Pipes:
    def __init__(self, process):
        self._process = process

    def write(self, data):
        self._process.stdin.write(data)
        self._process.stdin.flush()

    def read(self, size):
        line = self._process.stdout.readline()
        assert line, "MicroPython has stopped"
        return line

    def close(self):
        pass

    def stay_away(self, seconds):
        self.write(b"away %d\n" % seconds)
        return json.loads(self.read(1))


@pytest.fixture
def pipes(tmp_path, monkeypatch):
    files = runtime_files(I386) | {"sound": SOUND}
    files |= {
        name: Path(__file__).with_name(name).read_bytes() for name in ("hour_board.py", "virtual_board.py")
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with subprocess.Popen(
        [*i386_command(heap_bytes=200_000), "hour_board.py"],
        cwd=tmp_path,
        env={**os.environ, "MICROPYPATH": ".frozen:lib"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        monkeypatch.setattr(client, "open_port", lambda *_: Pipes(process))
        monkeypatch.setattr(flash, "build_bundle", lambda model, _: build_bundle(model, I386))
        yield Pipes(process)
        process.kill()


def test_in_an_hour_of_storm_nothing_leaks_and_every_loss_is_counted(pipes, tmp_path):
    boltear.flash(tiny_model(), "pipes")
    start, hops_at_start, *_ = pipes.stay_away(1)
    first = boltear.pull("pipes", tmp_path / "db")
    visits = []
    for _ in range(12):
        now, hops, quiet_turns, allocating_turns = pipes.stay_away(300)
        visits.append(boltear.pull("pipes", tmp_path / "db"))

    elapsed_s, heard_s = (now - start) / 10_000, (hops - hops_at_start) * 0.0128
    counted_s = sum(visit.coverage.paused_s + visit.coverage.dropped_s for visit in visits)
    free = [visit.status.free_bytes for visit in visits]
    print(f"listened {heard_s / elapsed_s:.2%}, lost {elapsed_s - heard_s:.2f} s, counted {counted_s:.2f} s")
    print(f"free bytes at each visit: {free}")
    assert elapsed_s >= 3600 and heard_s / elapsed_s >= 0.99
    assert 0 <= counted_s - (elapsed_s - heard_s) < 0.5
    assert quiet_turns > 60_000 and allocating_turns == 0
    assert min(free[-4:]) >= min(free[:4]) - 256  # a collection may keep a stale block or two
    assert sum(len(visit.events) for visit in visits) == pytest.approx(3 * elapsed_s / LOOP_S, abs=12)
    assert not any(visit.has_fault or visit.has_gap for visit in visits)
    assert visits[-1].status.anchor.boot == first.status.anchor.boot


def test_a_recording_is_a_run_of_the_microphones_samples(pipes, tmp_path):
    take = boltear.record(tmp_path / "data", "wind", seconds=3, port="pipes")
    recorded = soundfile.read(take.path, dtype="int16")[0].astype("<i4") << 16
    assert len(recorded) == 60_000 and recorded.tobytes() in SOUND


def test_a_model_that_raises_is_rolled_back_with_the_place(pipes, monkeypatch):
    node = boltear.flash(tiny_model(), "pipes", name="é 🔩")
    broken = replace(build_bundle(tiny_model(), I386), content=compile_mpy("\n[][0]", "model.py", "x86"))
    monkeypatch.setattr(flash, "build_bundle", lambda *_: broken)
    with pytest.raises(boltear.BoltearError, match=r"IndexError.*model.py, line 2"):
        boltear.flash(tiny_model("buzz"), "pipes", name="other")
    assert boltear.status("pipes").identity == node and node.name == "é 🔩"
