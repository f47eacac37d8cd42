"""Recording through the simulated node: slow links, gaps, and every way for a take to end early."""

import pytest
import soundfile
from typer.testing import CliRunner

import boltear
from boltear import BoltearError
from boltear.cli import app
from boltear.recordings.wav_header import read_wav_header
from node.simulation import PORT


def test_record_refuses_a_slow_link_and_names_the_baud_rate(sim, tmp_path):
    sim.board.baud = 115_200
    with pytest.raises(BoltearError, match=r"115,200 baud.*921,600"):
        boltear.record(tmp_path, "wind", port=PORT)
    sim.board.baud = 921_600
    assert boltear.record(tmp_path, "wind", seconds=5, port=PORT).gaps == []


def test_record_finds_out_a_slow_link_that_states_no_baud_rate(sim, tmp_path):
    sim.board.spend_sending = lambda data: setattr(sim.board, "now", sim.board.now + len(data))
    with pytest.raises(BoltearError, match=r"cannot keep up.*921,600"):
        boltear.record(tmp_path, "wind", port=PORT)
    assert not list(tmp_path.rglob("*.*"))


def test_record_reports_a_gap_and_the_node_then_listens_again(sim, flashed, tmp_path):
    def stall(take):
        if take.samples == 20 * 1024:
            sim.sleep(1)

    take = boltear.record(tmp_path, "wind", seconds=3, port=PORT, meter=stall)
    assert take.lost_s == pytest.approx(1 - 0.27, abs=0.08)
    status = boltear.status(PORT)
    assert status.state == "listening" and status.summary.paused_s > 3.8
    assert status.summary.listened_s + status.summary.gap_s == pytest.approx(sim.monotonic(), abs=0.1)


def test_a_script_can_tell_that_a_recording_has_a_gap(sim, flashed, tmp_path, monkeypatch):
    def stall_once(data):
        if 1 < sim.monotonic() - began < 1.5:
            sim.sleep(1)
        return data

    monkeypatch.setattr("signal.signal", lambda *_: None)
    sim.mangle, began = stall_once, sim.monotonic()
    command = ["record", str(tmp_path), "--label", "wind", "--seconds", "3", "--port", PORT]
    assert [CliRunner().invoke(app, command).exit_code for _ in range(2)] == [3, 0]


@pytest.mark.parametrize("ending", [OSError("unplugged"), KeyboardInterrupt()])
def test_a_recording_that_is_cut_off_is_kept(sim, tmp_path, ending):
    def fail_once(data):
        sim.mangle = lambda data: data
        raise ending

    def cut_off(take):
        if take.samples == 5 * 1024:
            sim.mangle = fail_once

    try:
        boltear.record(tmp_path, "wind", port=PORT, meter=cut_off)
        assert isinstance(ending, KeyboardInterrupt)
    except BoltearError as error:
        assert "are saved in" in str(error)
    (path,) = tmp_path.rglob("*.wav")
    assert soundfile.info(path).frames == 5 * 1024


def test_a_full_disk_keeps_the_take(sim, tmp_path):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(take):
        resource.setrlimit(resource.RLIMIT_FSIZE, (21_001, usual[1]))

    with pytest.raises(BoltearError, match=r"cannot write more.*first 0.5 s are saved in"):
        try:
            boltear.record(tmp_path, "wind", port=PORT, meter=fill_the_disk)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    (path,) = (tmp_path / "wind").iterdir()
    header = read_wav_header(path)
    assert header.stated_samples == header.present_samples == len(soundfile.read(path)[0]) == 10 * 1024


@pytest.fixture
def esp32(sim):
    sim.board.kind, sim.board.baud = "esp32", 115_200
    sim.board.has_fast_baud = True
    return sim.board


def test_a_uart_is_fast_only_while_it_records(esp32, tmp_path):
    take = boltear.record(tmp_path, "wind", seconds=5, port=PORT)
    assert (take.seconds, take.gaps, esp32.baud) == (5, [], 115_200)
    assert boltear.status(PORT).state == "no model"


def test_a_uart_slows_down_again_if_its_host_missed_the_change(sim, esp32, tmp_path):
    def lose_one_reply(data):
        if esp32.fast:
            sim.mangle = lambda data: data
            return b""
        return data

    sim.mangle = lose_one_reply
    assert boltear.record(tmp_path, "wind", seconds=1, port=PORT).gaps == []
    assert sim.monotonic() > 10


def test_a_uart_that_cannot_speed_up_is_refused_with_its_own_fix(esp32, tmp_path):
    with pytest.raises(BoltearError, match="straight into this computer"):
        boltear.record(tmp_path, "wind", port="socket://simulated")
    esp32.has_fast_baud = False
    with pytest.raises(BoltearError, match="Update the node with `boltear flash`"):
        boltear.record(tmp_path, "wind", port=PORT)
