"""A Raspberry Pi, or any Linux computer, as a node: python -m boltear_edge.boards.linux --help

This file never goes to a MicroPython board.
"""

import argparse
import fcntl
import hashlib
import logging
import os
import select
import signal
import socket
import time
from array import array
from contextlib import suppress
from pathlib import Path
from typing import Any

import serial

from boltear_edge.board import Board
from boltear_edge.boards.alsa import Capture
from boltear_edge.boards.gain import shift_for
from boltear_edge.storage import Storage
from boltear_edge.supervisor import run

_TICKS = 2**30
_LAST_RESULT = "last-result"  # the systemd unit writes how the service ended


class Linux(Board):
    kind = "linux"
    chunk_bytes = 1024
    clip_sounds = 64

    def __init__(self, state: Path, port: str, baud: int, device: str | None) -> None:
        self.hardware_id = _hardware_id()
        self.storage = Storage(str(state))
        self.baud = baud
        self.reset_by_watchdog = self.storage.read(_LAST_RESULT).strip() == b"watchdog"
        self.storage.remove(_LAST_RESULT)
        self._device = device
        self._capture: Capture | None = None
        self._port = serial.Serial(baudrate=baud, timeout=0, write_timeout=2, exclusive=True)
        self._port.port = port
        self._port_trouble = ""
        self._next_open_s = self._next_feed_s = 0.0

    def configure(self, settings: dict[str, Any]) -> dict[str, Any]:
        if "pins" in settings or "microphone" in settings:
            raise ValueError("a Linux node takes no pins or microphone type: give its service --device")
        chosen = {"gain_db": 0} | settings
        self.shift = shift_for(chosen["gain_db"])
        return chosen

    def start_microphone(self) -> None:
        self.stop_microphone()
        self._capture = Capture(self._device)

    def stop_microphone(self) -> None:
        if self._capture:
            self._capture.close()
            self._capture = None

    def read_hop(self, words: "array[int]") -> int:
        return self._capture.read_hop(words) if self._capture else 0

    # A USB port may be unplugged at any time, and the node listens on without it.

    def read_port(self, buffer: bytearray) -> int:
        try:
            return self._port.readinto(buffer) if self._port_is_open() else 0
        except OSError as error:
            self._port.close()
            if str(error) != self._port_trouble:
                self._port_trouble = str(error)
                logging.warning("%s: %s. The node listens on, and keeps trying it.", self._port.port, error)
            return 0

    def write_port(self, data: bytes) -> None:
        with suppress(OSError):
            self._port.write(data)

    def wait_for_port(self, timeout_ms: int) -> None:
        select.select([self._port] if self._port.is_open else [], [], [], timeout_ms / 1000)

    def _port_is_open(self) -> bool:
        if not self._port.is_open and time.monotonic() >= self._next_open_s:
            self._next_open_s = time.monotonic() + 1
            self._port.open()
        return self._port.is_open

    def ticks_ms(self) -> int:
        return time.monotonic_ns() // 1_000_000 % _TICKS

    def ticks_us(self) -> int:
        return time.monotonic_ns() // 1000 % _TICKS

    def feed_watchdog(self) -> None:
        """systemd's watchdog, as in sd_notify(3)."""
        address = os.environ.get("NOTIFY_SOCKET")
        if address and time.monotonic() >= self._next_feed_s:
            self._next_feed_s = time.monotonic() + 1
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.sendto(b"WATCHDOG=1", socket.MSG_DONTWAIT, address.replace("@", "\0", 1))

    def reset(self) -> None:
        self.stop_microphone()
        self.reset_by_watchdog = False


def _hardware_id() -> str:
    """A Pi's serial number outlasts its card. machine-id(5) asks that the other id be shown only hashed."""
    with suppress(OSError):
        return Path("/proc/device-tree/serial-number").read_text().strip("\0\n")
    machine = socket.gethostname().encode()
    with suppress(OSError):
        machine = Path("/etc/machine-id").read_bytes() or machine
    return hashlib.sha256(b"boltear" + machine).hexdigest()[:16]


def main() -> None:
    parser = argparse.ArgumentParser(description="Listen as a boltear node, and answer on a serial port.")
    parser.add_argument("--state", type=Path, required=True, help="the folder for its model and log")
    parser.add_argument("--port", default="/dev/serial0", help="default: %(default)s")
    parser.add_argument("--baud", type=int, default=115_200, help="default: %(default)s")
    parser.add_argument("--device", help="the ALSA microphone; default: the first card that can record")
    options = parser.parse_args()
    try:
        options.state.mkdir(parents=True, exist_ok=True)
        fcntl.flock(os.open(options.state, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        parser.exit(1, f"{options.state}: another node is using this folder. Stop it, or choose another.\n")
    except OSError as error:
        parser.exit(1, f"{options.state}: {error.strerror}. Choose a folder that you may write to.\n")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that stopping the service saves the log
    with suppress(KeyboardInterrupt):
        run(Linux(options.state, options.port, options.baud, options.device))


if __name__ == "__main__":
    main()
