"""The node's durable log: three streams, and a checkpoint of the event and summary that are still open."""

import os
from binascii import hexlify

from boltear_core import records
from boltear_core.records import EVENTS, NOTES, SUMMARIES
from boltear_edge.ring import Ring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.storage import Storage

# Each stream has its own room, so a storm of events cannot push out the summaries.
CAPACITY = {EVENTS: 10_240, SUMMARIES: 2_550, NOTES: 420}

_HEAD_FILE = "log"
_CHECKPOINT_FILE = "checkpoint"
# The sequence numbers that the open summary and event will take, and the last boot that ended on purpose.
_CHECKPOINT = (4, 4, 4)
_ENOSPC = 28


class Log:
    """Opening it starts a new boot, and logs whatever the last one left open."""

    def __init__(self, storage: "Storage") -> None:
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
        self.unsaved = False  # something is waiting that should be written soon
        self.follows_restart = False  # the last boot ended on purpose
        try:
            storage.write_json(_HEAD_FILE, self._head)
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
        for ring in self.rings.values():
            ring.write()

    def save(self, summary: bytes, event: bytes, closing: bool = False) -> None:
        """Write the streams, then the checkpoint. A cut between the two leaves the old one out of date."""
        self.write()
        head = self.rings[SUMMARIES].end, self.rings[EVENTS].end, self.boot if closing else 0
        self._storage.overwrite(_CHECKPOINT_FILE, records.pack(_CHECKPOINT, head) + summary + event)

    def make_room(self, error: OSError) -> None:
        if error.errno == _ENOSPC:
            self.rings[EVENTS].drop_oldest()

    def use_model(self, digest: str, label: str) -> None:
        """Events from now on are this model's. Call it before the boot's first event."""
        models, ring = self._head["models"], self.rings[EVENTS]
        if models and models[-1][1:] == [digest, label]:
            return
        stops = [model[0] for model in models[1:]] + [ring.end]
        kept = [model for model, stop in zip(models, stops) if stop > max(model[0], ring.first)]
        self._head["models"] = kept + [[ring.end, digest, label]]
        self._storage.write_json(_HEAD_FILE, self._head)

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
        self.write()


def _new_head(storage: "Storage") -> "dict[str, Any]":
    """Records without their head have no epoch and no labels, so they go too."""
    for name in storage.names():
        if name == _CHECKPOINT_FILE or name.split(".")[0] in CAPACITY:
            storage.remove(name)
    return {"format": records.FORMAT, "epoch": hexlify(os.urandom(8)).decode(), "boot": 0, "models": []}
