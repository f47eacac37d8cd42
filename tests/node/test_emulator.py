"""The emulator behind a real port: flash, listen, read, record."""

import signal
import subprocess
import sys
import threading
import time
import wave
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import boltear
from boltear import BoltearError, Emulator
from boltear.link import LinkError
from boltear.sound.events import find_events
from boltear.sound.microphone_tag import microphone_settings
from boltear.sound.model import SoundModel
from command import boltear as run
from command import rows, running, wait_until
from tiny_sound import RATE_HZ, scene, tiny_model

# The last burst is still going when the sound ends, partway through a hop.
SOUND = scene(40.003, [(1, 1.5), (5, 9), (20, 20.4), (39, 41)])


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "scene.wav", (SOUND * 32768).astype(np.int16), RATE_HZ)
    return tmp_path / "scene.wav"


def read_all(node, stream):
    node.sync()
    return [record for page in node.read(stream) for record in page.records]


@pytest.mark.parametrize("port", [None, "socket://127.0.0.1:0"])
def test_events_read_straight_after_flash_are_the_workstations(wav, port):
    expected = list(find_events(SoundModel.from_model(tiny_model()), [SOUND]))
    with Emulator(wav, fast=True, port=port) as emulator:
        identity = boltear.flash(tiny_model(), emulator.port, name="joint 7 🔩")
        with boltear.connect(emulator.port) as node:
            events, status = read_all(node, "events"), node.status()
            summaries = [*read_all(node, "summaries"), status.summary]
            notes = read_all(node, "notes")
    assert len(expected) == 4
    assert [(e.start_s, e.end_s, e.confidence) for e in events] == [
        (e.start_s, e.end_s, e.confidence) for e in expected
    ]
    assert {(e.label, e.model, e.cut_short) for e in events} == {("rattle", tiny_model().digest, False)}
    assert (identity.name, identity.model) == ("joint 7 🔩", tiny_model().digest)
    assert (status.state, status.faults) == ("input ended", ())
    assert status.summary.listened_s == pytest.approx(40, abs=0.02)
    assert status.summary.target_s == pytest.approx(sum(e.end_s - e.start_s for e in expected))
    assert sum(summary.gap_s for summary in summaries) == 0
    assert [note.kind for note in notes] == ["boot", "boot"]


def test_state_survives_a_restart_and_a_power_cut(wav, tmp_path):
    with Emulator(wav, state=tmp_path / "state", fast=True) as emulator:
        first = boltear.flash(tiny_model(), emulator.port, name="mast")
        with boltear.connect(emulator.port) as node:
            events = read_all(node, "events")
        with pytest.raises(BoltearError, match="another emulator"):
            Emulator(state=tmp_path / "state")
        emulator.cut_power()
    with Emulator(state=tmp_path / "state") as emulator, boltear.connect(emulator.port) as node:
        assert node.identity == first
        assert read_all(node, "events") == events


def test_without_fast_the_input_plays_in_real_time(wav):
    with Emulator(wav) as emulator:
        start = time.monotonic()
        boltear.flash(tiny_model(), emulator.port)
        while (status := boltear.status(emulator.port)).summary.listened_s < 0.5:
            time.sleep(0.1)
        assert status.summary.listened_s <= time.monotonic() - start


def test_a_recording_is_the_input_sample_for_sample(tmp_path):
    sound = np.random.default_rng(0).integers(-32768, 32768, 50_123).astype(np.int16)
    soundfile.write(tmp_path / "in.wav", sound, RATE_HZ)
    with Emulator(tmp_path / "in.wav", fast=True) as emulator:
        take = boltear.record(tmp_path / "data", "rattle", group="joint 1", seconds=9, port=emulator.port)
        with pytest.raises(BoltearError, match="nothing left to play"):
            boltear.record(tmp_path / "data", "rattle", port=emulator.port)
    assert [path for path in (tmp_path / "data").rglob("*") if path.is_file()] == [take.path]
    assert take.path.parent == tmp_path / "data/rattle/joint 1"
    recorded, rate_hz = soundfile.read(take.path, dtype="int16")
    assert rate_hz == RATE_HZ and np.array_equal(recorded, sound)
    assert not take.gaps


def test_the_microphone_and_gain_travel_from_recordings_to_flash(wav, tmp_path):
    data = tmp_path / "data"
    with Emulator(wav, fast=True) as emulator:
        boltear.flash(None, emulator.port, microphone="sph0645", gain_db=6)
        for label in "rattle", "wind", "wind":
            assert boltear.record(data, label, seconds=0.5, port=emulator.port).samples == RATE_HZ / 2
        soundfile.write(data / "wind/borrowed.wav", SOUND[:9000], RATE_HZ)
        settings = microphone_settings(boltear.load_dataset(data))
        assert settings == {"microphone": "sph0645", "gain_db": 6}

        boltear.flash(None, emulator.port, gain_db=12)
        boltear.record(data, "wind", seconds=0.5, port=emulator.port)
        with pytest.raises(BoltearError, match=r"sph0645 at 12 dB.*sph0645 at 6 dB"):
            microphone_settings(boltear.load_dataset(data))

        model = tiny_model()
        model = boltear.Model(
            "sound", "field", model.labels, {**model.settings, "microphone": settings}, model.arrays
        )
        assert boltear.flash(model, emulator.port).settings == settings


@pytest.mark.parametrize("label", ["", "..", "a/b", ".hidden", "new\nline"])
def test_a_label_is_one_plain_folder(tmp_path, label):
    with pytest.raises(BoltearError, match="folder's name"):
        boltear.record(tmp_path, label, port="unused")


def test_a_port_that_is_missing_or_taken_is_named(tmp_path):
    with pytest.raises(LinkError, match="nowhere: cannot open"):
        boltear.connect(str(tmp_path / "nowhere"))
    with (
        Emulator() as emulator,
        boltear.connect(emulator.port),
        pytest.raises(LinkError, match="another program"),
    ):
        boltear.connect(emulator.port)


def test_a_port_is_not_called_busy_for_its_name(tmp_path):
    with pytest.raises(LinkError, match="No such file"):
        boltear.connect(str(tmp_path / "clock-tower"))


def test_closing_a_socket_does_not_wait_for_pyserials_sleep(monkeypatch):
    sleepers = []
    clock = SimpleNamespace(sleep=lambda _: sleepers.append(threading.current_thread()))
    monkeypatch.setattr("serial.urlhandler.protocol_socket.time", clock)
    with Emulator(port="socket://127.0.0.1:0") as emulator:
        assert [boltear.status(emulator.port).state for _ in range(3)] == ["no model"] * 3
    assert threading.current_thread() not in wait_until(lambda: sleepers)


def test_a_named_port_works_from_any_folder_and_outlasts_its_last_owner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Emulator(port="port") as first, Emulator(port="port") as second:
        monkeypatch.chdir(tmp_path.parent)
        first.close()
        assert boltear.status(second.port).state == "no model"
    assert not (tmp_path / "port").is_symlink()


def test_a_silent_recording_has_a_status_of_its_own(tmp_path):
    soundfile.write(tmp_path / "in.wav", np.zeros(RATE_HZ), RATE_HZ)
    with Emulator(tmp_path / "in.wav", fast=True) as emulator:
        (take,) = rows("record", tmp_path, "--label", "wind", "--port", emulator.port, status=3)
    assert (take["seconds"], take["peak_dbfs"]) == (1, None)


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_recording_is_kept_when_the_command_is_ended(wav, tmp_path, ending):
    data = tmp_path / "data"
    with (
        Emulator(wav) as emulator,
        running("record", data, "--label", "wind", "--seconds", 100, "--port", emulator.port) as recorder,
    ):
        wait_until(lambda: any(path.stat().st_size > 10_000 for path in data.glob("wind/*")))
        recorder.send_signal(getattr(signal, ending))
        assert (recorder.wait(60) == 0) == (ending == "SIGTERM")
    (path,) = data.glob("wind/*")
    with wave.open(str(path)) as take:  # which believes the header
        samples = np.frombuffer(take.readframes(10**6), "<i2")
    assert len(samples) > 3000 and np.array_equal(samples, SOUND[: len(samples)] * 32768)


def test_the_commands(wav, tmp_path):
    tiny_model().save(tmp_path / "model")
    with running("emulate", "--fast", "--input", wav) as emulator:
        port = "--port", emulator.stdout.readline().strip()
        assert "no model" in run("status", *port).stdout
        (take,) = rows("record", tmp_path / "data", "--label", "wind", "--seconds", 1, *port)
        run("flash", tmp_path / "model", "--name", "north leg", *port)
        (status,), (bench,) = rows("status", *port), rows("bench", *port)
        emulator.terminate()
        assert emulator.wait(60) == 0
    assert soundfile.info(take["file"]).frames == RATE_HZ
    assert (status["node"], status["model"]) == ("north leg", tiny_model().digest)
    assert bench["total_us"] > 0


def test_status_loads_no_numerical_library():
    script = "import sys, boltear.cli, boltear; boltear.status; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
