"""Raspberry Pi Pico and Pico 2. Registers are as in the RP2040 and RP2350 datasheets."""

import select

from machine import mem32

from boltear_edge.boards.microcontroller import Microcontroller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PIO_CONTROLS = (0x50200000, 0x50300000)  # each has a bit for each of four state machines that is running
_SET_BITS = 0x2000  # added to a register's address
_CLEAR_BITS = 0x3000


class Pico(Microcontroller):
    """A flash write masks interrupts, and the I2S driver's DMA would then run on over the heap.

    So the microphone is stopped first, by halting the driver's state machine. `I2S.deinit` would also free
    the buffer, and after months the heap might have no piece left that is large enough to start again.
    """

    kind = "pico"
    default_pins = (16, 17, 18)
    reserved_pins = (23, 24, 25, 29)
    chunk_bytes = 1024  # USB holds bytes back until there is room for them
    _reset_reason = 0x40058008

    def __init__(self) -> None:
        super().__init__()
        # machine.reset_cause() would blame the watchdog for machine.reset() too.
        self.reset_by_watchdog = bool(mem32[self._reset_reason] & 1)
        self._machines: list[tuple[int, int]] = []  # the driver's, as bits of each control register

    def configure(self, settings: "dict[str, Any]") -> "dict[str, Any]":
        chosen = super().configure(settings)
        sck, ws, _ = chosen["pins"]
        if ws != sck + 1:
            raise ValueError("on a Pico, WS must be the pin after SCK: %d" % (sck + 1))
        return chosen

    def stop_microphone(self) -> None:
        for control, bits in self._machines:
            mem32[control + _CLEAR_BITS] = bits

    def _start_clock(self) -> None:
        if self._i2s:
            self._drop_old_sound()
            for control, bits in self._machines:
                mem32[control + _SET_BITS] = bits
            return
        others = [(control, mem32[control]) for control in _PIO_CONTROLS]
        super()._start_clock()
        self._machines = [(control, mem32[control] & ~bits & 15) for control, bits in others]

    def _drop_old_sound(self) -> None:
        # Once polled, the driver reads without waiting, until it is given a handler or None.
        poller = select.poll()
        poller.register(self._i2s, select.POLLIN)
        poller.poll(0)
        while self._i2s.readinto(self._scrap):
            pass
        self._i2s.irq(None)


class Pico2(Pico):
    kind = "pico2"
    _reset_reason = 0x400D8008
