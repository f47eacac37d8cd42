"""A connection to one node: who it is, what it is doing, and its log."""

import time
import zlib
from collections.abc import Iterator
from typing import Any, Self, get_args

from boltear.link.channel import DEFAULT_BAUD, Channel, LinkError, find_port, open_port
from boltear.link.records import (
    Anchor,
    Bench,
    Clip,
    Page,
    Record,
    Status,
    Stream,
    faults_in,
    read_clip,
    read_event,
    read_identity,
    read_note,
    read_part,
    read_summary,
)
from boltear.link.relay import Relay, borrowed, relay_to
from boltear.progress import SILENT, Progress
from boltear_core import records

TIMEOUT_S = 10  # the node may be booting
_ANCHOR_INTERVAL_MS = 600_000
_MOST_CLIP_BYTES = 100_000
_PAGE_BYTES = 1024, 4096  # the least and the most to ask for
_PAGE_S = 0.7  # a page should take no longer, so a slow or noisy line gets short ones
_PROMPT_S = 1  # a round trip this short gives an anchor that is good to half of it


class Node:
    """Use it from one thread, in a `with` block. Every call may raise LinkError."""

    def __init__(self, channel: Channel | Relay) -> None:
        self.channel = channel
        self.port = channel.name
        self._left: Anchor | None = None
        self._greet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.close()

    def sync(self, progress: Progress = SILENT) -> None:
        """Have the node write what it holds in RAM, because only written records can be read.

        A write may pause its microphone, so a host that polls should leave the node to its own pace.
        An emulator that is playing faster than real time is waited for.
        """
        while self.channel.ask("sync")[0]["ahead"]:
            progress.step("Waiting for the emulator to finish its input")
            time.sleep(0.05)

    def status(self) -> Status:
        """Also leaves the time with the node, for whichever host comes next."""
        for _ in range(3):
            asked_s = time.time()
            fields, data = self.channel.ask("status")
            answered_s = time.time()
            if answered_s - asked_s < _PROMPT_S:
                break
        if (fields["epoch"], fields["boot"]) != (self.identity.epoch, self._boot):
            self._greet()
            return self.status()
        anchor = Anchor(fields["boot"], fields["uptime_ms"], (asked_s + answered_s) / 2)
        self._leave(anchor)
        split = records.size(records.SUMMARY)
        part = data[split + records.size(records.EVENT) :] or bytes.fromhex(fields.get("faint", ""))
        model = self.identity.model or "", self.identity.label or ""
        return Status(
            self.identity,
            anchor,
            fields["state"],
            faults_in(fields["faults"]),
            records.level_dbfs(fields["level"]),
            fields["sound"],
            read_event(None, data[split:], *model) if data[split:] else None,
            read_summary(None, data[:split]),
            {stream: range(*fields[stream]) for stream in get_args(Stream) if stream in fields},
            fields["crash"],
            fields["refusal"],
            fields["free_bytes"],
            fields.get("unsaved_events", 0),
            read_part(None, part) if part else None,
            tuple(fields.get("clips", (0, 0))),
            fields.get("takes_clips", False),
            tuple(map(tuple, fields.get("former", ()))),
        )

    def read(self, stream: Stream, cursor: int = 0) -> Iterator[Page]:
        """The records of `self.identity.epoch` from `cursor` on. Nothing is deleted from the node."""
        size = records.size(records.LAYOUTS[stream])
        most = _PAGE_BYTES[0]
        while True:
            asked_s = time.monotonic()
            fields, data = self.channel.ask("read", stream=stream, cursor=cursor, most=most, pack=1)
            fitting = most * _PAGE_S / max(time.monotonic() - asked_s, 0.001)
            most = min(max(round(fitting), _PAGE_BYTES[0]), _PAGE_BYTES[1])
            if fields["epoch"] != self.identity.epoch:
                raise LinkError(f"{self.port}: the node was wiped or swapped while being read. Try again.")
            whole = tuple(
                _record(stream, seq, record, fields)
                for seq, record in enumerate(_split(fields, data, size), fields["first"])
                if records.is_whole(record)
            )
            if fields["next"] > cursor:
                yield Page(stream, whole, fields["next"] - cursor - len(whole), fields["next"])
            cursor = fields["next"]
            if cursor >= fields["end"]:
                return

    def clip_names(self) -> list[str]:
        """Within one log, a name is only ever one clip's."""
        return self.channel.ask("clips")[0]["names"] if "clips" in self.identity.requests else []

    def clip(self, name: str) -> Clip | None:
        """None if it is damaged, or the node has just replaced it."""
        content = b""
        while len(content) < _MOST_CLIP_BYTES and (
            page := self.channel.ask("clip", name=name, at=len(content))[1]
        ):
            content += page
        return read_clip(content)

    def _greet(self) -> None:
        fields, _ = self.channel.ask("hello", all=True)
        self._boot = fields["boot"]
        self._left = None
        self.identity = read_identity(fields)

    def _leave(self, anchor: Anchor) -> None:
        if not self._left or anchor.uptime_ms - self._left.uptime_ms > _ANCHOR_INTERVAL_MS:
            utc_ms = round(anchor.utc_s * 1000)
            self.channel.ask("anchor", boot=anchor.boot, uptime_ms=anchor.uptime_ms, utc_ms=utc_ms)
            self._left = anchor


def open_channel(name: str, baud: int, timeout_s: float) -> Channel:
    return Channel(name, open_port(name, baud), timeout_s)


def connect(port: str | None = None, *, baud: int = DEFAULT_BAUD, timeout_s: float = TIMEOUT_S) -> Node:
    """Open a serial port or pyserial URL, and shake hands. With one board attached, `port` is optional.

    If a monitor of this user's has the port, the requests go through that.
    """
    name = find_port(port)
    channel = relay_to(name, timeout_s) or open_channel(name, baud, timeout_s)
    try:
        return Node(channel)
    except BaseException:
        channel.close()
        raise


def status(port: str | None = None, *, baud: int = DEFAULT_BAUD) -> Status:
    """What a node is doing."""
    with connect(port, baud=baud) as node:
        return node.status()


def bench(port: str | None = None, *, baud: int = DEFAULT_BAUD) -> Bench:
    """Have a node time its own model. It stops listening for about a second, which ends any open event."""
    name = find_port(port)
    with borrowed(name, "timing"), connect(name, baud=baud, timeout_s=60) as node:
        reply, _ = node.channel.ask("bench")
        order = "features", "forest", "events", "health", "signature", "clip"
        stages_us = {
            stage: max(reply["stages_us"][stage], 0) for stage in order if stage in reply["stages_us"]
        }
        return Bench(node.identity.board, stages_us, reply["free_bytes"])


def _split(fields: dict[str, Any], page: bytes, size: int) -> Iterator[bytes]:
    """The records as they lie in the node's flash. A node that packs them has checked their CRCs."""
    if "spans" not in fields:
        yield from (page[offset : offset + size] for offset in range(0, len(page), size))
        return
    record, offset = bytearray(page[: size - 4]), size - 4
    for index in range(fields["next"] - fields["first"]):
        for low, high in fields["spans"] if index else ():
            record[low:high] = page[offset : offset + high - low]
            offset += high - low
        yield bytes(record) + zlib.crc32(record).to_bytes(4, "little")


def _record(stream: Stream, seq: int, record: bytes, fields: dict[str, Any]) -> Record:
    if stream == "events":
        return read_event(seq, record, fields["model"], fields["label"])
    if stream == "parts":
        return read_part(seq, record)
    return read_summary(seq, record) if stream == "summaries" else read_note(seq, record)
