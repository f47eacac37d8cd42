import errno
from dataclasses import replace
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

import boltear
from boltear import BoltearError
from boltear.cli import app
from boltear.link import flash
from boltear.sound.export.bundle import build_bundle
from node.simulation import CALM, KNOCKS, PORT, RATTLE, quick_model

OLD, NEW = quick_model("rattle"), quick_model("buzz")


def assert_runs_as_it_was():
    status = boltear.status(PORT)
    assert (status.identity.model, status.identity.settings) == (OLD.digest, {})
    assert (status.state, status.faults) == ("listening", ())


@pytest.mark.parametrize(
    ("addition", "cause"),
    [
        ("def vote(x, votes): votes[0] = 3", "known frames"),
        ("FORMAT = 0", "known frames"),
        ("raise MemoryError", "MemoryError"),
    ],
)
def test_a_model_that_fails_its_test_boot_is_rolled_back(sim, flashed, monkeypatch, addition, cause):
    def spoilt(model, board):
        bundle = build_bundle(model, board)
        return replace(bundle, content=bundle.content + f"\n{addition}\n".encode())

    monkeypatch.setattr(flash, "build_bundle", spoilt)
    with pytest.raises(BoltearError, match=cause):
        boltear.flash(NEW, PORT, gain_db=6)
    assert_runs_as_it_was()
    assert cause in boltear.status(PORT).refusal


def test_settings_that_the_board_refuses_are_rolled_back(sim, flashed):
    with pytest.raises(BoltearError, match="there is no pin 99"):
        boltear.flash(NEW, PORT, pins=(1, 2, 99))
    assert_runs_as_it_was()


def failing_with_gain(board, error):
    """As if an update to 6 dB broke the microphone's driver."""
    board.configure = lambda settings: setattr(board, "settings", settings) or settings
    start = board.start_microphone

    def start_microphone():
        if board.settings.get("gain_db") == 6:
            raise error
        start()

    board.start_microphone = start_microphone


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOMEM, "ENOMEM"), "no memory for the microphone"),
        (MemoryError(), "no memory for the microphone"),
        (OSError(errno.EPERM, "EPERM"), "microphone fails.*EPERM"),
    ],
)
def test_an_update_after_which_the_microphone_cannot_start_is_rolled_back(sim, flashed, error, cause):
    failing_with_gain(sim.board, error)
    with pytest.raises(BoltearError, match=cause):
        boltear.flash(NEW, PORT, gain_db=6)
    assert_runs_as_it_was()


def test_an_update_to_pins_with_no_microphone_is_rolled_back(sim, flashed):
    sim.board.configure = lambda settings: sim.board.play(bytes(1024) if settings else CALM) or settings
    with pytest.raises(BoltearError, match="gives no sound"):
        boltear.flash(NEW, PORT, pins=(2, 3, 4))
    assert_runs_as_it_was()


def test_a_node_that_was_deaf_already_takes_an_update_unless_memory_is_the_cause(sim, flashed):
    sim.board.play(bytes(1024))
    assert boltear.flash(NEW, PORT).model == NEW.digest
    sim.board.start_microphone = Mock(side_effect=OSError(errno.ENODEV, "ENODEV"))
    assert boltear.flash(OLD, PORT).model == OLD.digest
    sim.board.start_microphone = Mock(side_effect=OSError(errno.ENOMEM, "ENOMEM"))
    with pytest.raises(BoltearError, match="no memory"):
        boltear.flash(NEW, PORT)


def test_a_node_in_a_crash_loop_can_be_flashed(sim, flashed):
    sim.board.read_hop = lambda words: 1 // 0
    sim.sleep(5)
    assert boltear.flash(NEW, PORT).model == NEW.digest


def test_a_deaf_model_is_refused_unless_it_is_allowed(sim, flashed, tmp_path):
    replace(NEW, settings=NEW.settings | {"deaf": "it found 0 of 40 rattles"}).save(tmp_path / "model")
    with pytest.raises(BoltearError, match=r"deaf.* it found 0 of 40 rattles\. .*--allow-deaf"):
        boltear.flash(tmp_path / "model", PORT)
    command = ["flash", str(tmp_path / "model"), "--port", PORT]
    assert "--allow-deaf" in str(CliRunner().invoke(app, command).exception)
    assert_runs_as_it_was()
    assert CliRunner().invoke(app, [*command, "--allow-deaf"]).exit_code == 0
    assert boltear.status(PORT).identity.label == "buzz"


def test_a_model_that_flash_memory_garbles_is_never_switched_to(sim, flashed, monkeypatch):
    append = sim.board.storage.append
    monkeypatch.setattr(
        sim.board.storage, "append", lambda name, data: append(name, data.replace(b"buzz", b"fuzz"))
    )
    with pytest.raises(BoltearError, match="did not arrive whole"):
        boltear.flash(NEW, PORT)
    sim.sleep(12)  # it waits that long for the host to go on
    assert_runs_as_it_was()


def test_a_model_that_rots_is_a_fault_that_flash_mends(sim, flashed):
    sim.board.storage.files["model_a.py"] = flashed["model_a.py"].replace(b"rattle", b"battle")
    assert boltear.status(PORT).faults == ("model",)
    boltear.flash(OLD, PORT)
    assert_runs_as_it_was()


def test_pending_events_keep_their_models_labels(sim, flashed):
    sim.board.play(KNOCKS)
    sim.sleep(2)
    sim.board.play(RATTLE)  # and one is open
    sim.sleep(1)
    for model in NEW, OLD:
        boltear.flash(model, PORT)
        sim.sleep(1)
    sim.board.play(CALM)
    sim.sleep(1)
    *knocks, first, second, third = sim.read("events")
    assert len(knocks) >= 6 and {(e.label, e.model) for e in knocks} == {("rattle", OLD.digest)}
    assert [(e.label, e.cut_short) for e in (first, second, third)] == [
        ("rattle", True),
        ("buzz", True),
        ("rattle", False),
    ]


def test_what_flash_leaves_out_stays(sim, flashed):
    boltear.flash(None, PORT, name="joint 4")
    node = boltear.flash(None, PORT, gain_db=18)
    assert (node.name, node.model, node.settings["gain_db"]) == ("joint 4", OLD.digest, 18)
    assert boltear.flash(NEW, PORT).settings == node.settings


def test_the_watchdog_is_fed_through_a_slow_update(sim, flashed):
    sim.board.chunk_bytes = 144
    boltear.flash(NEW, PORT)
    assert sim.board.longest_unfed < 10_000  # one second


@pytest.mark.parametrize("option", [{"name": ""}, {"name": "a\nb"}, {"name": "x" * 61}, {"gain_db": 7}])
def test_bad_settings_are_refused_before_the_port_is_opened(option):
    with pytest.raises(BoltearError, match=r"name a node|no gain of"):
        boltear.flash(None, "unused", **option)
