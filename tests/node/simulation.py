"""The real node and the real host in one thread, on a virtual clock, with power and a link that fail."""

import errno
from collections import deque
from functools import cache

import boltear
from boltear.link import LinkError
from boltear.sound.frames import to_words
from boltear.sound.model import EventRule, SoundModel
from boltear_core.wire import FAST_BAUD
from boltear_edge.storage import Storage
from boltear_edge.supervisor import Supervisor
from node.virtual_board import VirtualBoard
from tiny_sound import scene, tiny_model

PORT = "simulated"
START_UTC = 1_800_000_000
BOOT_TEXT = b"ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n\xff\xfe\x00>>> #"


def words(seconds, bursts=()):
    return to_words(scene(seconds, bursts)).tobytes()


CALM = words(1.024)
RATTLE = words(1.024, [(0, 2)])
KNOCKS = words(0.256, [(0.05, 0.12)])  # an event of `quick_model`'s in each loop


@cache
def quick_model(target="rattle"):
    """Its events end within three frames, so that a short run holds many."""
    alarm = SoundModel.from_model(tiny_model(target)).alarm
    return SoundModel(alarm, target, EventRule(2, 14, 8, 2)).to_model(
        "field", tuple(sorted(alarm.labels)), {}
    )


class PowerCut(BaseException):
    pass


class Flash(Storage):
    """Files in memory, that keep no more than Storage promises when the power goes in write `cut_at`."""

    def __init__(self, board, files):
        self.files = dict(files)
        self.writes = 0
        self.cut_at = self.rng = None
        self.room_bytes = None
        self._board = board

    def names(self):
        return list(self.files)

    def has_room(self, size):
        return not self.room_bytes or sum(map(len, self.files.values())) + size <= self.room_bytes

    def read(self, name, offset=0, size=-1):
        return self.files.get(name, b"")[offset : None if size < 0 else offset + size]

    def append(self, name, data):
        old = self.files.get(name, b"")
        self._write("append", name, old + data, torn=lambda: old + self._torn(data))

    def replace(self, name, data):
        self._write("replace", name, bytes(data))

    def overwrite(self, name, data):
        # littlefs makes a new file before it commits what is in it.
        self._write("overwrite", name, bytes(data), torn=lambda: self.files.get(name, b""))

    def remove(self, name):
        self._write("remove", name, None)

    def _torn(self, data):
        kept = self.rng.randint(0, len(data))
        return data[:kept] + self.rng.choice(
            [b"", bytes(len(data) - kept), self.rng.randbytes(len(data) - kept)]
        )

    def _write(self, operation, name, content, torn=None):
        self._board.spend_writing(operation)
        self.writes += 1
        old = self.files.get(name)
        growth = len(content or b"") - len(old or b"")
        if self.room_bytes and growth > 0 and sum(map(len, self.files.values())) + growth > self.room_bytes:
            raise OSError(errno.ENOSPC, "No space left on device")
        cut = self.writes == self.cut_at
        if cut:
            content = self.rng.choice([old, content, *([torn(), torn()] if torn else [])])
        self.files[name] = content
        if content is None:
            del self.files[name]
        if cut:
            raise PowerCut


class SimulatedBoard(VirtualBoard):
    chunk_bytes = 2048
    fast = False

    def __init__(self, sound, files=(), first_tick=0):
        super().__init__(sound, first_tick)
        self.storage = Flash(self, files)
        self.incoming, self.outgoing = bytearray(), deque()
        self.resets = 0
        self.longest_unfed = self._fed = 0

    def configure(self, settings):
        if 99 in settings.get("pins", ()):
            raise ValueError("there is no pin 99")
        return settings

    def set_fast_baud(self, fast):
        self.fast, self.baud = fast, FAST_BAUD if fast else 115_200

    def read_port(self, buffer):
        count = min(len(buffer), len(self.incoming))
        buffer[:count] = self.incoming[:count]
        del self.incoming[:count]
        return count

    def write_port(self, data):
        self.spend_sending(data)
        self.outgoing.append((self.fast, data))

    def wait_for_port(self, timeout_ms):
        self.now += 1 if self.incoming else min(10 * timeout_ms, 500)  # and then the host gets a turn

    def feed_watchdog(self):
        self.longest_unfed, self._fed = max(self.longest_unfed, self.now - self._fed), self.now

    def reset(self):
        self.resets += 1
        self.microphone_on = False
        self.incoming.clear()
        self.outgoing.append((False, BOOT_TEXT))


class Simulation:
    """It also stands in for the `time` module of the host's link, so that waiting runs the node."""

    def __init__(self):
        self.mangle = lambda data: data  # what the cable does to each write; OSError unplugs it
        self.start(SimulatedBoard(CALM))

    def start(self, board):
        self.board, self.supervisor = board, Supervisor(board)
        self.power_cuts = 0
        return board

    def step(self):
        try:
            self.supervisor.step()
        except PowerCut:
            self.cut_power()

    def cut_power(self, off_s=1):
        self.power_cuts += 1
        self.board.reset()
        self.board.now += round(off_s * 10_000)
        self.supervisor = Supervisor(self.board)

    def sleep(self, seconds):
        until = self.board.now + seconds * 10_000
        while self.board.now < until:
            self.step()

    def monotonic(self):
        return self.board.now / 10_000

    def time(self):
        return START_UTC + self.monotonic()

    def open_port(self, name, baud):
        return _Port(self)

    def read(self, stream):
        """All the records that the node holds."""
        with boltear.connect(PORT) as node:
            node.sync()
            return [record for page in node.read(stream) for record in page.records]

    def persist(self, action):
        """As a user would, after an unplugged cable."""
        for _ in range(200):
            try:
                return action()
            except LinkError:
                continue
        raise AssertionError("it never got through")


class _Port:
    """What is sent at a speed other than the receiver's is lost."""

    baudrate = 115_200

    def __init__(self, simulation):
        self._simulation = simulation

    def write(self, data):
        if self._simulation.board.fast == (self.baudrate == FAST_BAUD):
            self._simulation.board.incoming += self._simulation.mangle(data)

    def read(self, size):
        outgoing = self._simulation.board.outgoing
        fast, data = outgoing.popleft() if outgoing else (None, b"")
        return self._simulation.mangle(data) if fast == (self.baudrate == FAST_BAUD) else b""

    def close(self):
        pass
