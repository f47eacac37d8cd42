"""Frames on the serial link: printable, checksummed, versioned. docs/protocol.md gives the reasons."""

import json
import struct
from binascii import a2b_base64, b2a_base64, crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = b"1"
REQUEST = b"#?"
REPLY = b"#!"
MAX_REQUEST = 4096  # characters
MAX_REPLY = 16384
FAST_BAUD = 921_600  # of a UART that carries a recording


def encode(mark: bytes, number: int, fields: str, data: "bytes | bytearray" = b"") -> bytes:
    """One line. `fields` is a JSON object on one line; a reply has its request's `number`."""
    head = struct.pack("<I", number) + fields.encode() + b"\n"
    # A Pico has few large blocks free, so no more than two copies of `data` are alive at once.
    line = b2a_base64(struct.pack("<I", crc32(data, crc32(head))) + head + data)
    return mark + VERSION + line


def decode(frame: bytes) -> "tuple[int, dict[str, Any], bytes] | None":
    """The number, fields and data of a frame from `Deframer`; None if it is damaged or of another version."""
    if frame[:1] != VERSION:
        return None
    try:
        raw = a2b_base64(frame[1:])
        if len(raw) < 8:
            return None
        check, number = struct.unpack_from("<II", raw)
        if check != crc32(memoryview(raw)[4:]):
            return None
        end = raw.index(b"\n", 8)
        fields = json.loads(raw[8:end])
    except ValueError:
        return None
    return (number, fields, raw[end + 1 :]) if isinstance(fields, dict) else None


class Deframer:
    """Finds the frames that start with `mark` among any other bytes, holding at most `limit` of them."""

    def __init__(self, mark: bytes, limit: int) -> None:
        self._mark = mark
        self._limit = limit
        self._held = b""

    def feed(self, data: bytes) -> "list[bytes]":
        """The frames that `data` completes, without their marks."""
        lines = (self._held + data).split(b"\n")
        rest = lines.pop()
        start = rest.rfind(self._mark)
        # The last byte may be the first of a mark.
        self._held = rest[start:] if start >= 0 and len(rest) - start <= self._limit else rest[-1:]
        return [line[line.rfind(self._mark) + len(self._mark) :] for line in lines if self._mark in line]
