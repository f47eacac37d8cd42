"""What a node says of itself and of its past.

A node has no calendar. Its times (`*_ms`) count from the start of a numbered boot, and anchors tie a
boot to UTC. Its log has streams, each numbered from 0 within the log's random `epoch`.
"""

import zlib
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from boltear_core import records
from boltear_core.records import level_dbfs

Stream = Literal["events", "summaries", "notes", "parts"]
STREAMS: tuple[Stream, ...] = ("events", "summaries", "notes")  # every node has these, and a newer one parts

# In the order of boltear_core.records' kinds.
NoteKind = Literal[
    "boot",
    "microphone dead",
    "microphone stuck",
    "microphone clipping",
    "crash",
    "watchdog",
    "model",
    "storage",
]
NOTE_KINDS: tuple[NoteKind, ...] = get_args(NoteKind)

State = Literal["listening", "no model", "input ended", "recording", "updating", "recovering"]

# Every node answers these. One whose handshake lists no requests answers no others.
FIRST_REQUESTS = frozenset(
    (
        "hello",
        "status",
        "anchor",
        "sync",
        "read",
        "begin",
        "put",
        "commit",
        "record",
        "audio",
        "resume",
        "bench",
    )
)

# The kernels' constants are not imported, because that would load numba.
RATE_HZ = 20_000
HOP = 256
_FRAME_US = 1e6 * HOP / RATE_HZ


@dataclass(frozen=True)
class Identity:
    """The handshake."""

    id: str  # of the hardware
    name: str  # given at `flash`; the id until then
    board: str
    runtime: str
    epoch: str  # of the log: a wiped node has a new one
    model: str | None  # its digest
    label: str | None  # that model's target
    settings: dict[str, Any]
    baud: int  # 0 where a baud rate does not limit the port
    chunk_bytes: int
    requests: frozenset[str] = FIRST_REQUESTS  # what it can do
    bundles: tuple[int, ...] = (1,)  # the formats of model that it can load


@dataclass(frozen=True)
class Anchor:
    """At `uptime_ms` of `boot`, a host's clock read `utc_s` (seconds since 1970)."""

    boot: int
    uptime_ms: int
    utc_s: float


@dataclass(frozen=True)
class Event:
    seq: int | None  # None while it lasts
    boot: int
    start_ms: int
    end_ms: int
    start_s: float  # in the sound heard since this boot began listening, as `detect` counts
    end_s: float
    label: str
    confidence: float
    model: str  # the digest of the model that made it
    cut_short: bool  # by a power cut, crash, update or recording: the sound may have gone on


@dataclass(frozen=True)
class Part:
    """A whole event, or a stretch of one whose sound changed. The first starts when the event does."""

    seq: int | None  # None while it lasts
    boot: int
    start_ms: int
    end_ms: int
    confidence: float
    level_dbfs: float | None  # of what stood over the background
    signs: bytes  # its signature; all zeros if it has no resonances
    is_faint: bool = False  # so that no event is logged with it


@dataclass(frozen=True)
class Clip:
    boot: int
    part_ms: int  # its part's start
    end_ms: int
    content: bytes  # for boltear.sound.clip_codec

    @property
    def signs(self) -> bytes:
        """The signature of its sound."""
        return self.content[-4 - records.CLIP[-1] : -4]


@dataclass(frozen=True)
class Summary:
    """Up to an hour of one boot. A boot's summaries follow on from each other, from 0 ms."""

    seq: int | None  # None while it runs; (boot, start_ms) is the same before and after
    boot: int
    start_ms: int
    end_ms: int
    listened_s: float
    idle_s: float  # no model yet, or an emulator's input is not playing: neither listening nor a gap
    paused_s: float  # for writes to flash, updates and recordings
    dropped_s: float  # samples lost because the node fell behind
    deaf_s: float  # the microphone was dead or stuck
    target_s: float  # within events
    events: int  # that began in it, even if the log has since dropped them
    level_dbfs: float | None  # the mean
    clipped_samples: int
    faults: tuple[NoteKind, ...]  # present at any time in it
    anchor: Anchor | None  # the newest that any host had left in this boot

    @property
    def gap_s(self) -> float:
        return self.paused_s + self.dropped_s + self.deaf_s


@dataclass(frozen=True)
class Note:
    """A boot, or the onset of a fault."""

    seq: int
    boot: int
    uptime_ms: int
    kind: NoteKind
    detail: str

    @property
    def is_fault(self) -> bool:
        return self.kind != "boot"


Record = Event | Summary | Note | Part


@dataclass(frozen=True)
class Page:
    """Part of a stream. Store its records and `cursor` in one transaction."""

    stream: Stream
    records: tuple[Record, ...]
    missing: int  # records since the previous cursor that the node has dropped or that are damaged
    cursor: int  # where to read from next


@dataclass(frozen=True)
class Status:
    identity: Identity
    anchor: Anchor  # of this contact; it has the present boot and uptime
    state: State
    faults: tuple[NoteKind, ...]  # present now
    level_dbfs: float | None  # over the last second
    sound: str | None  # the label with the most votes in the newest frame; None if the gate is shut
    event: Event | None  # going on now; it enters the log when it ends
    summary: Summary  # the running one, not yet in the log
    held: dict[Stream, range]  # the sequence numbers that can be read
    last_crash: str | None
    refusal: str | None  # why the last update was undone
    free_bytes: int | None
    unsaved_events: int = 0  # ended, but only in RAM. After `sync`, they wait for a storage fault to end.
    part: Part | None = None  # of the event that is going on. A faint one has only this
    clips: tuple[int, int] = (0, 0)  # how many it holds, and has written in this boot
    takes_clips: bool = False
    former_models: tuple[tuple[int, str, str], ...] = ()  # each one's last boot, digest and label, in order

    @property
    def ongoing_s(self) -> float | None:
        """How long the event that is going on has lasted, even a faint one."""
        span = self.event or self.part
        return (span.end_ms - span.start_ms) / 1000 if span else None


@dataclass(frozen=True)
class Bench:
    board: str
    stages_us: dict[str, float]  # a frame, with the gate open
    free_bytes: int | None  # None where memory is not scarce

    @property
    def total_us(self) -> float:
        return sum(self.stages_us.values())

    @property
    def load(self) -> float:
        """The share of the processor that this takes. The microphone's driver comes on top."""
        return self.total_us / _FRAME_US


def read_identity(hello: dict[str, Any]) -> Identity:
    """A later node may say more than this host knows of."""
    known = {field.name: hello[field.name] for field in fields(Identity) if field.name in hello}
    known["name"] = hello["settings"].get("name") or hello["id"]
    known["requests"] = frozenset(hello.get("requests", FIRST_REQUESTS))
    known["bundles"] = tuple(hello.get("bundles", Identity.bundles))
    return Identity(**known)


def faults_in(bits: int) -> tuple[NoteKind, ...]:
    return tuple(kind for bit, kind in enumerate(NOTE_KINDS) if bits >> bit & 1)


def read_event(seq: int | None, record: bytes, model: str, label: str) -> Event:
    boot, start_ms, length_ms, hop, hops, per_mille, cut = records.unpack(records.EVENT, record)
    times = start_ms, start_ms + length_ms, _seconds(hop), _seconds(hop + hops)
    return Event(seq, boot, *times, label, per_mille / 1000, model, bool(cut))


def read_part(seq: int | None, record: bytes) -> Part:
    boot, start_ms, length_ms, faint, per_mille, level, signs = records.unpack(records.PART, record)
    heard = per_mille / 1000, level_dbfs(level), signs.to_bytes(records.PART[-1], "little")
    return Part(seq, boot, start_ms, start_ms + length_ms, *heard, bool(faint))


def read_clip(content: bytes) -> Clip | None:
    """None if it is damaged."""
    split = max(len(content) - records.size(records.CLIP), 0)
    boot, part_ms, end_ms, _, _, crc, *_ = records.unpack(records.CLIP, content[split:])
    whole = records.is_whole(content[split:]) and zlib.crc32(content[:split]) == crc
    return Clip(boot, part_ms, end_ms, content) if whole else None


def read_summary(seq: int | None, record: bytes) -> Summary:
    values = records.unpack(records.SUMMARY, record)
    boot, start_ms, length_ms, listened, idle_ms, paused_ms, dropped_ms, deaf_ms = values[:8]
    target, events, level, clipped, faults, anchor_ms, utc_ms = values[8:]
    return Summary(
        seq,
        boot,
        start_ms,
        end_ms=start_ms + length_ms,
        listened_s=_seconds(listened),
        idle_s=idle_ms / 1000,
        paused_s=paused_ms / 1000,
        dropped_s=dropped_ms / 1000,
        deaf_s=deaf_ms / 1000,
        target_s=_seconds(target),
        events=events,
        level_dbfs=level_dbfs(level),
        clipped_samples=clipped,
        faults=faults_in(faults),
        anchor=Anchor(boot, anchor_ms, utc_ms / 1000) if utc_ms else None,
    )


def read_note(seq: int, record: bytes) -> Note:
    boot, uptime_ms, kind, text = records.unpack(records.NOTE, record)
    detail = text.to_bytes(records.NOTE[-1], "little").rstrip(b"\0").decode(errors="ignore")
    return Note(seq, boot, uptime_ms, NOTE_KINDS[kind], detail)


def _seconds(hops: int) -> float:
    return hops * HOP / RATE_HZ
