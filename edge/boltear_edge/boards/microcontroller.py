"""What MicroPython boards share: an I2S microphone, the console as the port, a watchdog."""

import gc
import select
import sys
import time
from binascii import hexlify

import machine

import boltear_core
from boltear_core import features
from boltear_edge.board import Board
from boltear_edge.boards.gain import shift_for
from boltear_edge.storage import Storage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WATCHDOG_MS = 8000  # an RP2040 allows 8,388 at most

# An INMP441 works 2**18 clocks after power-up, and 2**14 after its clock has been stopped (its datasheet,
# "Power Management"). A sample takes 64 clocks. An SPH0645 takes up to 50 ms to wake. The waking figures
# have a margin for an ESP32 driver's own blocks. All are multiples of 64.
_POWER_UP_SAMPLES = 4096
_WAKE_UP_SAMPLES = {"inmp441": 320, "sph0645": 1088}

# By microphone. More gain would push an SPH0645's DC offset out of 16 bits.
_MOST_GAIN_DB = {"inmp441": 42, "sph0645": 12}


class Microcontroller(Board):
    default_pins = (0, 0, 0)  # SCK, WS, SD
    reserved_pins: "tuple[int, ...]" = ()

    writes_stop_microphone = True

    def __init__(self) -> None:
        self.hardware_id = hexlify(machine.unique_id()).decode()
        self.storage = Storage("/boltear")
        self._pins = self.default_pins
        self._unsettled_samples = self._wake_up_samples = _POWER_UP_SAMPLES
        self._console: Any = sys.stdin.buffer  # as text, CR would become LF
        self._arrivals = select.poll()
        self._arrivals.register(self._console, select.POLLIN)
        self._byte = bytearray(1)
        self._watchdog: machine.WDT | None = None

    def configure(self, settings: "dict[str, Any]") -> "dict[str, Any]":
        # At 12 dB an INMP441's own noise spans a few steps of 16 bits, and it clips at 108 dB SPL.
        chosen: dict[str, Any] = {"microphone": "inmp441", "gain_db": 12, "pins": list(self.default_pins)}
        chosen.update(settings)
        if chosen["microphone"] not in _MOST_GAIN_DB:
            raise ValueError("the microphone must be " + " or ".join(sorted(_MOST_GAIN_DB)))
        self.shift = shift_for(chosen["gain_db"], _MOST_GAIN_DB[chosen["microphone"]])
        if len(chosen["pins"]) != 3 or len(set(chosen["pins"])) != 3:
            raise ValueError("the pins must be three different ones: SCK, WS, SD")
        for pin in chosen["pins"]:
            if pin in self.reserved_pins or not _exists(pin):
                raise ValueError("pin %d is not free on this board" % pin)
        self._pins = tuple(chosen["pins"])
        self._wake_up_samples = _WAKE_UP_SAMPLES[chosen["microphone"]]
        return chosen

    def start_microphone(self) -> None:
        self._start(self._unsettled_samples)
        self._unsettled_samples = self._wake_up_samples
        gc.threshold(-1)  # the last large block is in place: see main.py

    def _start(self, unsettled: int) -> None:
        """Start the microphone's clock, and let that many samples go by."""
        raise NotImplementedError

    def _open_pins(self) -> "tuple[machine.Pin, machine.Pin, machine.Pin]":
        """With SD pulled down, a missing microphone reads as a dead one rather than as noise."""
        sck, ws, sd = self._pins
        return machine.Pin(sck), machine.Pin(ws), machine.Pin(sd, machine.Pin.IN, machine.Pin.PULL_DOWN)

    def read_port(self, buffer: bytearray) -> int:
        # The console cannot say how many bytes wait, and a longer read would block.
        count = 0
        while count < len(buffer) and self._read_byte():
            buffer[count] = self._byte[0]
            count += 1
        return count

    def _read_byte(self) -> int:
        for _ in self._arrivals.ipoll(0):
            return self._console.readinto(self._byte)
        return 0

    def write_port(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)

    def wait_for_port(self, timeout_ms: int) -> None:
        self._arrivals.ipoll(timeout_ms)

    def ticks_ms(self) -> "Any":
        return time.ticks_ms()

    def ticks_us(self) -> "Any":
        return time.ticks_us()

    def feed_watchdog(self) -> None:
        if not self._watchdog:
            self._watchdog = machine.WDT(timeout=_WATCHDOG_MS)
        self._watchdog.feed()

    def reset(self) -> None:
        time.sleep_ms(100)  # for the last reply to leave
        machine.reset()

    def forget_unused_kernels(self, tables: "Any") -> None:
        cues = () if tables.order else ("cues", "impacts", "resonances", "response", "ringing")
        for name in cues + (() if tables.modes else ("context",)):
            module = sys.modules.pop("boltear_core." + name)
            for holder in boltear_core, features:
                for key in dir(holder):
                    value = getattr(holder, key)
                    if value is module or (callable(value) and value is getattr(module, key, None)):
                        setattr(holder, key, None)

    def free_bytes(self) -> int:
        gc.collect()
        return gc.mem_free()


def _exists(pin: int) -> bool:
    try:
        machine.Pin(pin)
    except ValueError:
        return False
    return True
