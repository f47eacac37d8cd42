"""The node on 32-bit MicroPython and a virtual clock, in step with a host on its standard streams.

A line from the host is a request, or `away SECONDS`. After that long the board says what really happened.
"""

import gc
import json
import sys

from virtual_board import BLOCK_TIME, VirtualBoard

from boltear_edge.storage import Storage
from boltear_edge.supervisor import Supervisor


class TimedStorage(Storage):
    writes = 0

    def _spend(self, operation):
        self.writes += 1
        board.spend_writing(operation)

    def append(self, name, data):
        self._spend("append")
        super().append(name, data)

    def replace(self, name, data):
        self._spend("replace")
        super().replace(name, data)

    def overwrite(self, name, data):
        self._spend("overwrite")
        board.now += len(data) // 4096 * BLOCK_TIME
        super().overwrite(name, data)

    def remove(self, name):
        self._spend("remove")
        super().remove(name)


class LoopedFile:
    """The sound, which would not fit in the heap."""

    def __init__(self):
        file = open("sound", "rb")  # noqa: SIM115
        self.hops, self.seek, self.readinto = file.seek(0, 2) // 1024, file.seek, file.readinto


class HourBoard(VirtualBoard):
    chunk_bytes = 1024
    back_at = allocating_turns = quiet_turns = 0
    request = b""

    def play(self, sound):
        self._sound, self._sound_hops = sound, sound.hops

    def read_port(self, buffer):
        if self.now < self.back_at:
            return 0
        if self.back_at:
            self.back_at = 0
            counts = self.now, self.delivered_hops, self.quiet_turns, self.allocating_turns
            print(json.dumps(counts))
        self.request = self.request or sys.stdin.buffer.readline() or sys.exit()
        if self.request.startswith(b"away"):
            self.back_at, self.request = self.now + 10_000 * int(self.request[5:]), b""
        count = min(len(buffer), len(self.request))
        buffer[:count], self.request = self.request[:count], self.request[count:]
        return count

    def write_port(self, data):
        self.spend_sending(data)
        sys.stdout.buffer.write(data)

    def wait_for_port(self, timeout_ms):
        self.now += 10

    def free_bytes(self):
        gc.collect()
        return gc.mem_free()


def live():
    supervisor = Supervisor(board)
    while True:
        listener = supervisor.node and supervisor.node.listener
        away, writes, onset = board.back_at, board.storage.writes, listener and listener.began
        clips = listener and listener.clips
        taken, sounds = clips and clips.taken, clips and len(clips.sounds)
        before = gc.mem_alloc()
        supervisor.step()
        allocated = gc.mem_alloc() != before
        # A turn with no host, no write, no event beginning or ending, and no new sound or clip.
        unvisited = away and away == board.back_at and writes == board.storage.writes
        if unvisited and onset is listener.began and taken is clips.taken and sounds == len(clips.sounds):
            board.quiet_turns += 1
            board.allocating_turns += allocated
        else:
            # A large function borrows its frame from the heap. On a heap full of this turn's garbage, that
            # would start a collection in the next one.
            gc.collect()


board = HourBoard(LoopedFile(), first_tick=-1_000_000)  # it wraps around after 1,000 s
board.storage = TimedStorage("flash")
live()
