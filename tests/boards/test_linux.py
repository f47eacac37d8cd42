"""The Linux node with the real arecord. ALSA's file plugin stands in for a sound card."""

import os
import select
import socket
import subprocess
import sys
import threading
import time
from array import array

import numpy as np
import pytest
import soxr

from boltear.link.client import connect
from boltear.link.flash import flash
from boltear.sound.events import find_events
from boltear.sound.model import SoundModel
from tiny_sound import scene, tiny_model

pytestmark = pytest.mark.system


@pytest.fixture
def sound_card(tmp_path, monkeypatch):
    """Give it 48 kHz floats, and ALSA's device "card" records them, as fast as they are read.

    The card is behind ALSA's conversions, as with plughw. A stereo one has noise in its undriven channel.
    """

    def plug_in(sound, channels=2):
        slots = np.column_stack([sound, np.random.default_rng(0).uniform(-0.5, 0.5, len(sound))])
        (slots[:, :channels] * 2**31).astype("<i4").tofile(tmp_path / "sound.raw")
        (tmp_path / "alsa.conf").write_text(
            f"pcm.card {{ type plug; slave {{ pcm chip; channels {channels}; format S32_LE }} }}\n"
            f"pcm.chip {{ type file; slave.pcm.type null; file '/dev/null'; infile '{tmp_path}/sound.raw' }}"
        )
        monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))

    return plug_in


@pytest.fixture
def board(tmp_path):
    from boltear_edge.boards.linux import Linux

    board = Linux(tmp_path / "state", str(tmp_path / "port"), 115_200, "card")
    yield board
    board.stop_microphone()


def hops(board, count):
    words, heard = array("i", bytes(1024)), []
    while len(heard) < count * 256:
        if board.read_hop(words):
            heard += words
    return np.array(heard) / 2**31


def test_the_left_channel_arrives_at_20_khz_without_aliases(sound_card, board):
    seconds = np.arange(48_000) / 48_000
    sound_card(0.4 * np.sin(2 * np.pi * 1000 * seconds) + 0.4 * np.sin(2 * np.pi * 13_000 * seconds))
    board.start_microphone()
    heard = hops(board, 40)
    expected = 0.4 * np.sin(2 * np.pi * 1000 * np.arange(len(heard)) / 20_000)
    assert np.abs(heard - expected)[500:].max() < 1e-4


def test_a_mono_card_keeps_its_level(sound_card, board):
    sound_card(np.full(480_000, 0.25), channels=1)  # constant, because this stand-in skips when ALSA converts
    board.start_microphone()
    assert hops(board, 4)[500:] == pytest.approx(0.25, abs=1e-4)


def test_a_missing_microphone_is_a_fault_that_gives_alsas_reason(sound_card, board):
    sound_card(np.zeros(1))
    board._device = "absent"
    board.start_microphone()
    with pytest.raises(OSError, match="Unknown PCM absent"):
        hops(board, 1)


def test_the_default_microphone_is_the_first_card_that_records(monkeypatch):
    from boltear_edge.boards import alsa

    def listing(text):
        monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 0, text))

    listing(
        b"**** List of CAPTURE Hardware Devices ****\ncard 3: Device [USB Mic], device 1: USB Audio [x]\n"
    )
    assert alsa._first_card() == "plughw:3,1"
    listing(b"**** List of CAPTURE Hardware Devices ****\n")
    with pytest.raises(OSError, match="no card"):
        alsa._first_card()


def test_the_port_may_come_and_go(board, tmp_path, caplog):
    buffer = bytearray(16)
    for _ in range(2):
        assert board.read_port(buffer) == 0
        board.write_port(b"to nobody")
        cable, socket_end = os.openpty()
        (tmp_path / "port").symlink_to(os.ttyname(socket_end))
        while not board.read_port(buffer):
            os.write(cable, b"?")
            board.wait_for_port(50)
        assert buffer[0] == ord("?")
        (tmp_path / "port").unlink()
        os.close(cable)
        os.close(socket_end)
    assert "No such file" in caplog.messages[0]


def test_systemds_watchdog_is_fed_and_its_verdict_read_once(board, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        board.feed_watchdog()
        assert manager.recv(64) == b"WATCHDOG=1"
    (tmp_path / "state/last-result").write_text("watchdog\n")
    boots = [type(board)(tmp_path / "state", "", 115_200, None) for _ in range(2)]
    assert [boot.reset_by_watchdog for boot in boots] == [True, False]


@pytest.fixture
def cable():
    """The names of two serial ports that are wired to each other."""
    import tty

    (left, left_end), (right, right_end) = os.openpty(), os.openpty()
    unplugged = threading.Event()

    def carry():
        while not unplugged.is_set():
            for source in select.select([left, right], [], [], 0.05)[0]:
                os.write(right if source == left else left, os.read(source, 4096))

    tty.setraw(left_end)
    tty.setraw(right_end)
    wire = threading.Thread(target=carry, daemon=True)
    wire.start()
    yield os.ttyname(left_end), os.ttyname(right_end)
    unplugged.set()
    wire.join(5)
    for descriptor in left, left_end, right, right_end:
        os.close(descriptor)


def test_the_service_is_flashed_listens_and_stops_cleanly(sound_card, cable, tmp_path):
    sound = scene(5, [(1, 1.5), (3, 3.4)])
    sound_card(soxr.resample(sound.astype(float), 20_000, 48_000))
    expected = list(find_events(SoundModel.from_model(tiny_model()), [sound]))
    command = [sys.executable, "-m", "boltear_edge.boards.linux", "--state", tmp_path / "state"]
    with subprocess.Popen([*command, "--port", cable[0], "--device", "card"]) as service:
        try:
            connect(cable[1], timeout_s=120).close()
            assert flash(tiny_model(), cable[1]).settings == {"gain_db": 0}
            with connect(cable[1], timeout_s=120) as node:
                while node.status().summary.listened_s < 5:
                    time.sleep(0.1)
                node.sync()
                events = [event for page in node.read("events") for event in page.records]
            second = subprocess.run(command, capture_output=True, text=True)
        finally:
            service.terminate()
    assert service.returncode == 0
    assert second.returncode == 1 and "another node" in second.stderr
    assert len(expected) == 2
    assert [(event.start_s, event.end_s) for event in events[:2]] == [(e.start_s, e.end_s) for e in expected]
