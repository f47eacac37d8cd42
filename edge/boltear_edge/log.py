"""The node's durable log: four streams, clips, and a checkpoint of the records that are open."""

import os
from binascii import hexlify

from boltear_core import records
from boltear_core.records import EVENTS, NOTES, PARTS, SUMMARIES
from boltear_edge.clips import Clips
from boltear_edge.ring import Ring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from boltear_edge.storage import Storage

# Each stream has its own room, so a storm of events cannot push out the summaries.
CAPACITY = {EVENTS: 10_240, SUMMARIES: 2_550, NOTES: 420, PARTS: 10_240}

# Old parts, and then clips, make way to leave this much free, for a new model and to spread the wear.
# The last of them go only when a write finds the flash full, and still before any event does.
_SPARE_BYTES = 128_000
_LAST_PARTS = 1024
_LAST_CLIPS = 4

_HEAD_FILE = "log"
_CHECKPOINT_FILE = "checkpoint"
# The sequence numbers that the open summary and event will take, and the last boot that ended on purpose.
_CHECKPOINT = (4, 4, 4)
_ENOSPC = 28
_FORMER = 3  # models that are remembered


class Log:
    """Opening it starts a new boot, and logs whatever the last one left open."""

    def __init__(self, storage: "Storage", clip_sounds: int = 8) -> None:
        self._storage = storage
        self._head = storage.read_json(_HEAD_FILE)
        if self._head.get("format", 0) > records.FORMAT:
            raise ValueError("a newer boltear wrote this log")  # whose flash will make it run again
        if "format" not in self._head:
            self._head = _new_head(storage)
        self._head["boot"] += 1
        self.epoch = self._head["epoch"]
        self.boot = self._head["boot"]
        self.rings = {name: Ring(storage, name, CAPACITY[name]) for name in CAPACITY}
        self.clips = Clips(storage, clip_sounds)
        self.unsaved = False  # something is waiting that should be written soon
        self.follows_restart = False  # the last boot ended on purpose
        try:
            self.with_room(storage.write_json, _HEAD_FILE, self._head)
            self._recover()
        except OSError as error:
            self.make_room(error)
            raise

    def add(self, stream: str, record: bytes) -> None:
        self.rings[stream].add(record)
        self.unsaved = True

    def note(self, uptime_ms: int, kind: int, detail: str) -> None:
        self.add(NOTES, records.pack(records.NOTE, (self.boot, uptime_ms, kind, detail.encode())))

    def write(self) -> None:
        self.unsaved = False
        if self.clips.taken or any(ring.needs_file() for ring in self.rings.values()):
            while not self._storage.has_room(_SPARE_BYTES) and self._drop_spare(_LAST_PARTS, _LAST_CLIPS):
                pass
        for stream in PARTS, EVENTS, SUMMARIES, NOTES:  # so that no event is ever without its parts
            self.with_room(self.rings[stream].write)

    def save(self, summary: bytes, event: bytes, part: bytes, closing: bool = False) -> None:
        """Write the streams, then the checkpoint. A cut between the two leaves the old one out of date.

        `event` and `part` are the open ones' records, or nothing. A clip comes last, once the part that
        it belongs to is safe.
        """
        self.write()
        head = self.rings[SUMMARIES].end, self.rings[EVENTS].end, self.boot if closing else 0
        checkpoint = (
            records.pack(_CHECKPOINT, head) + summary + (event or bytes(self.rings[EVENTS].size)) + part
        )
        self.with_room(self._storage.overwrite, _CHECKPOINT_FILE, checkpoint)
        self.clips.write()

    def with_room(self, write: "Callable[..., None]", *arguments: "Any") -> None:
        """Call `write`, and again for as long as the flash is full and there are parts or clips to drop."""
        while True:
            try:
                return write(*arguments)
            except OSError as error:
                if error.errno != _ENOSPC or not self._drop_spare(0, 0):
                    raise

    def is_crowded(self) -> bool:
        return self.rings[EVENTS].is_crowded() or self.rings[PARTS].is_crowded()

    def make_room(self, error: OSError) -> None:
        if error.errno == _ENOSPC:
            self.rings[EVENTS].drop_oldest()

    def use_model(self, digest: str, label: str) -> None:
        """Events from now on are this model's. Call it before the boot's first event."""
        models, ring = self._head["models"], self.rings[EVENTS]
        if models and models[-1][1:] == [digest, label]:
            return
        if models:  # a faint event's part has no event to name its model
            self._head["former"] = self.former_models()[1 - _FORMER :] + [[self.boot - 1] + models[-1][1:]]
        stops = [model[0] for model in models[1:]] + [ring.end]
        kept = [model for model, stop in zip(models, stops) if stop > max(model[0], ring.first)]
        self._head["models"] = kept + [[ring.end, digest, label]]
        self.with_room(self._storage.write_json, _HEAD_FILE, self._head)

    def former_models(self) -> "list[list[Any]]":
        """The last boot, digest and label of each, oldest first."""
        return self._head.get("former", [])

    def read(self, stream: str, cursor: int, most_bytes: int) -> "tuple[dict[str, Any], bytes]":
        """A page of written records. Its events are all one model's."""
        ring = self.rings[stream]
        first = min(max(cursor, ring.first), ring.end)
        stop = min(ring.end, first + max(most_bytes // ring.size, 1))
        fields = {"epoch": self.epoch, "first": first, "end": ring.end}
        for start, digest, label in self._head["models"] if stream == EVENTS else ():
            if start <= first:
                fields["model"], fields["label"] = digest, label
            else:
                stop = min(stop, start)
        data = ring.read(first, stop)
        fields["next"] = first + len(data) // ring.size
        return fields, data

    def _drop_spare(self, parts: int, clips: int) -> bool:
        ring = self.rings[PARTS]
        return ring.drop_oldest(_LAST_PARTS) or self.clips.drop(clips) or ring.drop_oldest(parts)

    def _recover(self) -> None:
        data, offset = self._storage.read(_CHECKPOINT_FILE), records.size(_CHECKPOINT)
        if not records.is_whole(data[:offset]):
            return
        summary_seq, event_seq, closed_boot = records.unpack(_CHECKPOINT, data)
        self.follows_restart = 0 < closed_boot == self.boot - 1
        for stream, seq in (SUMMARIES, summary_seq), (EVENTS, event_seq):
            ring = self.rings[stream]
            record, offset = data[offset : offset + ring.size], offset + ring.size
            # If its place is taken, it was logged in full, or an earlier boot has recovered it.
            if seq == ring.end and records.is_whole(record):
                ring.add(record)
        ring, part = self.rings[PARTS], data[offset:]
        last = ring.read(max(ring.end - 1, 0), ring.end)
        if records.is_whole(part) and not (records.is_whole(last) and _start_of(last) >= _start_of(part)):
            ring.add(part)
        self.write()


def _start_of(part: bytes) -> "list[int]":
    return records.unpack(records.PART[:2], part)


def _new_head(storage: "Storage") -> "dict[str, Any]":
    """Records without their head have no epoch and no labels, so they go too."""
    for name in storage.names():
        if name == _CHECKPOINT_FILE or name.split(".")[0] in ["clip"] + list(CAPACITY):
            storage.remove(name)
    return {"format": records.FORMAT, "epoch": hexlify(os.urandom(8)).decode(), "boot": 0, "models": []}
