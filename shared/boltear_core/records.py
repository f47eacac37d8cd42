"""The records of a node's log, as they lie in its flash and cross the link.

A record is its fields, unsigned and little-endian in the widths given here, then their CRC-32. Its
sequence number is its place in its stream. Times are milliseconds since the boot, and five bytes hold
34 years of them.
"""

from binascii import crc32

FORMAT = 1

# boot, start_ms, length_ms, start_hop, length_hops, confidence per mille, 1 if cut short
EVENT = (4, 5, 5, 5, 5, 2, 2)
# boot, start_ms, length_ms, listened hops, idle_ms, paused_ms, dropped_ms, deaf_ms, target hops, events,
# level, clipped samples, fault bits, and the newest clock anchor's uptime_ms and utc_ms (0 if none)
SUMMARY = (4, 5, 3, 3, 3, 3, 3, 3, 3, 2, 2, 4, 1, 5, 6)
# boot, uptime_ms, kind, detail (UTF-8, as one number)
NOTE = (4, 5, 1, 82)
# An event's part: boot, start_ms, length_ms, 1 if faint, confidence per mille, level, its signature's signs
PART = (4, 5, 4, 1, 2, 2, 56)
# What follows a clip's ring in its file: boot, its part's start_ms, its own end_ms, the ring's cursor,
# filled hops and CRC, and the node's number, strength and signs for its sound
CLIP = (4, 5, 5, 1, 1, 4, 1, 3, 56)

EVENTS, SUMMARIES, NOTES, PARTS = "events", "summaries", "notes", "parts"
LAYOUTS = {EVENTS: EVENT, SUMMARIES: SUMMARY, NOTES: NOTE, PARTS: PART}

# A note's kind. Every kind but BOOT is a fault, and is bit `1 << kind` of a summary's and a status's faults.
BOOT, DEAD, STUCK, CLIPPING, CRASH, WATCHDOG, MODEL, STORAGE = range(8)

_FULL_SCALE_LEVEL = 9622  # log2, in Q8, of a windowed frame's energy at an RMS of 32,768


def level_dbfs(level: int) -> "float | None":
    """A level of the gate's, in dB below a full-scale square wave. 0 stands for none."""
    return round((level - _FULL_SCALE_LEVEL) * 3.0103 / 256, 1) if level else None


def size(layout: "tuple[int, ...]") -> int:
    return sum(layout) + 4


def pack(layout: "tuple[int, ...]", values: "tuple[int | bytes, ...]") -> bytes:
    """A number that does not fit is stored as the nearest that does, and bytes are cut or padded."""
    fields = b""
    for width, value in zip(layout, values):
        if isinstance(value, bytes):
            fields += (value + bytes(width))[:width]
        else:
            fields += min(max(value, 0), (1 << 8 * width) - 1).to_bytes(width, "little")
    return fields + crc32(fields).to_bytes(4, "little")


def is_whole(record: bytes) -> bool:
    return len(record) > 4 and crc32(record[:-4]) == int.from_bytes(record[-4:], "little")


def unpack(layout: "tuple[int, ...]", record: bytes) -> "list[int]":
    values, offset = [], 0
    for width in layout:
        values.append(int.from_bytes(record[offset : offset + width], "little"))
        offset += width
    return values
