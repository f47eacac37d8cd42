"""Finding, opening and closing ports, and commands that are given several."""

import os
import sys
import time
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import boltear
from boltear import Emulator
from boltear.cli import app
from boltear.link import NoAnswer, attached_boards, channel
from tiny_sound import tiny_model


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def attach(monkeypatch, vendors):
    ports = [SimpleNamespace(device=name, vid=vendor) for name, vendor in vendors.items()]
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)


def test_flash_does_every_port_and_reports_each(tmp_path):
    tiny_model().save(tmp_path / "model")
    with Emulator() as first, Emulator() as last:
        ports = first.port, tmp_path / "absent", last.port
        result = run("flash", tmp_path / "model", *(word for port in ports for word in ("--port", port)))
        assert {boltear.status(node.port).identity.model for node in (first, last)} == {tiny_model().digest}
    assert result.exit_code == 1 and f"error: {ports[1]}: cannot open" in result.stderr
    assert f"{first.port}: Node" in result.stderr and f"{last.port}: Node" in result.stderr


@pytest.mark.parametrize(
    "command", ["status", "bench", "emulate", "record data --label wind", "flash --name x"]
)
def test_a_second_port_is_never_dropped(command, tmp_path):
    result = run(*command.split(), "--port", tmp_path / "a", "--port", tmp_path / "b")
    assert result.exit_code == 2 and "one port" in result.stderr


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pty")
def test_flash_soon_says_that_nothing_answers():
    near, far = os.openpty()
    start = time.monotonic()
    try:
        with pytest.raises(NoAnswer, match="nothing answers"):
            boltear.flash(None, os.ttyname(far))
    finally:
        os.close(near)
        os.close(far)
    assert time.monotonic() - start < 9


def test_boards_of_other_makers_are_found(monkeypatch):
    attach(monkeypatch, {"a": 0x239A, "b": 0x1B4F, "c": 0x2341, "d": 0x1FFB, "modem": 0x12D1, "uart": None})
    assert attached_boards() == ["a", "b", "c", "d"]


class Cp210xOnWindows:
    """Opening sets RTS before DTR, and closing clears DTR before RTS. RTS without DTR resets the ESP32."""

    def __init__(self):
        vars(self).update(dtr=True, rts=True, is_open=False, lines={"dtr": False, "rts": False}, resets=0)

    def __setattr__(self, line, level):
        vars(self)[line] = level
        if self.is_open:
            self.lines[line] = level
            vars(self)["resets"] += self.lines == {"dtr": False, "rts": True}

    def open(self):
        vars(self)["is_open"] = True
        self.rts, self.dtr = self.rts, self.dtr

    def close(self):
        self.dtr, self.rts = False, False


def test_opening_and_closing_a_port_resets_no_esp32(monkeypatch):
    plain, port = Cp210xOnWindows(), Cp210xOnWindows()
    plain.open()
    plain.close()
    assert plain.resets == 2

    attach(monkeypatch, {"COM3": 0x10C4})
    monkeypatch.setattr(channel.serial, "serial_for_url", lambda *_, **__: port)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        link = channel.Channel("com3", channel.open_port("com3"), 1)
    assert port.lines == {"dtr": True, "rts": True}
    link.close()
    assert port.resets == 0
