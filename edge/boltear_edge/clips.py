"""The clips that a node keeps: the first and the clearest of each distinct sound, a file each."""

from binascii import crc32

from boltear_core import records
from boltear_core.clip import CODER_WORDS, CURSOR, FILLED, RING_BYTES
from boltear_core.features import zeros
from boltear_core.parts import signs_of
from boltear_core.signature import SIGN_WORDS, likeness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.storage import Storage

_PREFIX = "clip."
_SAME_LIKENESS = 55  # stricter than a host's findings, so that each of those gets a clip
_RECURRING = 3  # segments; a sound heard for fewer is a stray
_STRAYS = 3  # that are remembered before they replace each other
_LEAST_HOPS = 64

# Each clip spends a credit, which bounds the wear on the flash and the sound lost to writing.
_MOST_CREDITS = 12
_CREDIT_S = 900
_RESERVED_CREDITS = 3  # for a recurring sound that has no clip yet


class Sound:
    def __init__(self, number: int, signs: bytes) -> None:
        self.number = number
        self.signs: Any = signs
        self.segments = self.strength = 0  # heard, and of its clearest clip
        self.clips: list[str] = []


class Clips:
    def __init__(self, storage: "Storage", most_sounds: int) -> None:
        self.sounds: list[Sound] = []  # the one heard longest ago comes first
        self.coder: Any = zeros(CODER_WORDS)
        self.ring: Any = None  # a clip's file in the making: its ring, and then its record
        self.taken: tuple[Sound, str] | None = None  # the ring waits to be written, and is not fed
        self.written = 0  # in this boot
        self._storage, self._most_sounds = storage, most_sounds
        self._credits, self._credited_s = _MOST_CREDITS, 0
        self._gone: list[str] = []  # files to remove at the next write
        self._scan()

    def names(self) -> "list[str]":
        return [name for sound in self.sounds for name in sound.clips]

    def turn_on(self) -> None:
        self.ring = bytearray(RING_BYTES + records.size(records.CLIP))

    def turn_off(self) -> bool:
        """Returns whether it was on."""
        was_on, self.ring, self.taken = bool(self.ring), None, None
        self.empty_ring()
        return was_on

    def empty_ring(self) -> None:
        self.coder[CURSOR] = self.coder[FILLED] = 0

    def wants(self, signature: "Any", strength: int, now_s: int) -> "Sound | None":
        """Note a segment. Returns its sound if it is worth a clip. Only a new sound allocates."""
        sound = self._recognise(signature)
        sound.segments = min(sound.segments + 1, _RECURRING)
        while now_s - self._credited_s >= _CREDIT_S:
            self._credited_s += _CREDIT_S
            self._credits = min(self._credits + 1, _MOST_CREDITS)
        recurs = sound.segments == _RECURRING
        if self._credits <= (0 if recurs and not sound.clips else _RESERVED_CREDITS):
            return None
        if self.taken or self.coder[FILLED] < _LEAST_HOPS:
            return None
        # A second clip is also what tells a later boot that the sound recurs.
        second = recurs and len(sound.clips) < 2 and 2 * strength > sound.strength
        return sound if not sound.clips or second or 5 * strength > 6 * sound.strength else None

    def take(self, sound: Sound, signature: "Any", strength: int, moment: "tuple[int, int, int]") -> None:
        """`moment` is the boot, and the uptime_ms of the part's start and of the clip's end."""
        if strength > sound.strength:
            sound.signs, sound.strength = signs_of(signature), strength
        ring = self.coder[CURSOR], self.coder[FILLED], crc32(memoryview(self.ring)[:RING_BYTES])
        values = moment + ring + (sound.number, sound.strength, sound.signs)
        self.ring[RING_BYTES:] = records.pack(records.CLIP, values)
        self.taken = sound, "%s%d.%d" % (_PREFIX, moment[0], moment[2])
        self._credits -= 1

    def write(self) -> None:
        """A clip that cannot be written is given up. The log's own writes report the fault."""
        while self._gone:
            self._storage.remove(self._gone.pop())
        if not self.taken:
            return
        (sound, name), self.taken = self.taken, None
        self.empty_ring()
        if sound not in self.sounds:
            return
        try:
            self._storage.overwrite(name, self.ring)
        except OSError:
            self._storage.remove(name)
            return
        self.written += 1
        sound.clips.append(name)
        if len(sound.clips) > 2:
            self._storage.remove(sound.clips.pop(1))

    def drop(self, kept: int) -> bool:
        """Remove one clip, if there are more than `kept`: second ones go before any sound's only one."""
        if len(self.names()) <= kept:
            return False
        sound = max(self.sounds, key=lambda sound: len(sound.clips))
        self._storage.remove(sound.clips.pop())
        return True

    def _recognise(self, signature: "Any") -> Sound:
        sounds = self.sounds
        found, best = None, _SAME_LIKENESS
        for sound in sounds:
            if (alike := likeness(sound.signs, signature)) >= best:
                found, best = sound, alike
        if not found:
            found = Sound(self._free_number(), signs_of(signature))
            sounds.append(found)
        for index in range(sounds.index(found), len(sounds) - 1):
            sounds[index], sounds[index + 1] = sounds[index + 1], found
        return found

    def _free_number(self) -> int:
        """Strays make way for each other, so a stream of them pushes out few sounds that recur."""
        if len(self.sounds) < self._most_sounds:
            return min(set(range(self._most_sounds)) - {sound.number for sound in self.sounds})
        strays = [sound for sound in self.sounds if sound.segments < _RECURRING]
        others = [sound for sound in self.sounds if sound not in strays]
        gone = (strays if len(strays) >= _STRAYS else others)[0]
        self.sounds.remove(gone)
        self._gone += gone.clips
        return gone.number

    def _scan(self) -> None:
        found = []
        for name in self._storage.names():
            if name.startswith(_PREFIX):
                record = self._storage.read(name, RING_BYTES)
                if records.is_whole(record):
                    boot, _, end_ms, _, _, _, number, strength = records.unpack(records.CLIP[:-1], record)
                    found.append((boot, end_ms, name, number, strength, record[-4 - 4 * SIGN_WORDS : -4]))
                else:
                    self._storage.remove(name)
        by_number: dict[int, Sound] = {}
        for _, _, name, number, strength, signs in sorted(found):
            sound = by_number.setdefault(number, Sound(number, signs))
            if sound.clips:
                self.sounds.remove(sound)
            self.sounds.append(sound)
            sound.signs, sound.strength, sound.segments = signs, strength, _RECURRING if sound.clips else 1
            sound.clips.append(name)
            if len(sound.clips) > 2:  # the power went before it was removed
                self._storage.remove(sound.clips.pop(1))
