"""A Pico's timing on a virtual clock. It runs on CPython and on MicroPython, where it allocates nothing.

Time is in tenths of a millisecond. The costs were measured on the emulated Pico, with a full log.
"""

import io

from boltear_edge.board import Board

HOP_TIME = 128
FRAME_TIME = 45  # the kernels and the I2S driver
START_TIME = 200  # of the microphone
WRITE_TIMES = {"append": 720, "replace": 830, "overwrite": 160, "remove": 200}
BLOCK_TIME = 800  # for each whole block of a clip


class VirtualBoard(Board):
    """Its microphone hears `sound`, the bytes of 32-bit words, in a loop, whether or not it is read."""

    kind = "linux"
    hardware_id = "5151"
    buffer_ms = 115
    writes_stop_microphone = True
    frame_time = FRAME_TIME

    def __init__(self, sound, first_tick=0):
        self.now = 0
        self.delivered_hops = 0
        self.microphone_on = False
        self._first_tick = first_tick
        self._due = 0
        self.play(sound)

    def play(self, sound):
        self._sound, self._sound_hops = io.BytesIO(sound), len(sound) // 1024

    def spend_writing(self, operation):
        if self.microphone_on:
            raise SystemExit("a flash write with I2S running would wreck a Pico's heap")
        self.now += WRITE_TIMES[operation]

    def start_microphone(self):
        self.now += START_TIME
        self._due = self.now + HOP_TIME
        self.microphone_on = True

    def stop_microphone(self):
        self.microphone_on = False

    def read_hop(self, words):
        self._due = max(self._due, self.now - 10 * self.buffer_ms)  # overflow is silent
        self._sound.seek(self._due // HOP_TIME % self._sound_hops * 1024)
        self._sound.readinto(words)
        self.now = max(self.now, self._due) + self.frame_time
        self._due += HOP_TIME
        self.delivered_hops += 1
        return 256

    def spend_sending(self, data):
        self.now += len(data) * 100_000 // self.baud if self.baud else 10

    def ticks_ms(self):
        return (self._first_tick + self.now // 10) & 0x3FFFFFFF

    def ticks_us(self):
        return 100 * self.now & 0x3FFFFFFF
