"""The few facts of a WAV header that libsndfile would pass over in silence."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from boltear.errors import BoltearError

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w -]{3}")
TAGS = (b"ID3", b"TAG", b"APETAGEX")  # players append these outside any chunk
_MOST_PADDING_BYTES = 4096


@dataclass(frozen=True)
class WavHeader:
    big_endian: bool
    bits: int
    padding_bits: int  # the low bits of each sample that the header calls unused
    data_offset: int
    stated_samples: int
    present_samples: int


def read_wav_header(path: Path) -> WavHeader | None:
    """None unless the file is an uncompressed WAV whose header reaches its samples."""
    with path.open("rb") as file:
        start = file.read(12)
        if start[:4] not in (b"RIFF", b"RIFX", b"RF64") or start[8:] != b"WAVE":
            return None
        order = ">" if start.startswith(b"RIFX") else "<"
        chunks: dict[bytes, bytes] = {}
        while len(head := file.read(8)) == 8 and any(head):
            name, size = struct.unpack(f"{order}4sI", head)
            if name == b"data":
                if b"ds64" in chunks:
                    size = int.from_bytes(chunks[b"ds64"][8:16], "little")
                return _header(path, file, order, chunks.get(b"fmt ", b"").ljust(40, b"\0"), size)
            body = file.tell()
            if name in (b"fmt ", b"ds64"):
                chunks[name] = file.read(min(size, 40))
            file.seek(body + size + size % 2)
    return None


def _header(path: Path, file: BinaryIO, order: str, fmt: bytes, stated_bytes: int) -> WavHeader | None:
    encoding, channels, frame_bytes, bits, valid_bits, extended = struct.unpack_from(
        f"{order}HH8xHH2xH4xI", fmt
    )
    padding_bits = 0
    if encoding == _EXTENSIBLE:
        encoding = extended
        padding_bits = bits - valid_bits if encoding == _PCM and 0 < valid_bits < bits else 0
    if encoding not in (_PCM, _FLOAT) or not channels or not bits:
        return None
    if encoding == _PCM and bits > 32:
        raise BoltearError(
            f"{path}: holds {bits - padding_bits}-bit integers, and WAV is read up to 32 bits. "
            "Export it as 24-bit or floating-point WAV."
        )
    if frame_bytes != channels * -(-bits // 8):
        raise BoltearError(
            f"{path}: its header is inconsistent: {channels} channels of {bits} bits do not make frames of "
            f"{frame_bytes} bytes, so the samples could be misread. Export it again as a standard WAV."
        )
    offset = file.tell()
    present_bytes = path.stat().st_size - offset
    if present_bytes > stated_bytes and not _samples_follow(
        file, offset + stated_bytes, offset + present_bytes
    ):
        present_bytes = stated_bytes
    return WavHeader(
        order == ">", bits, padding_bits, offset, stated_bytes // frame_bytes, present_bytes // frame_bytes
    )


def _samples_follow(file: BinaryIO, stated_end: int, file_end: int) -> bool:
    """A recorder writes the length last, so after a power cut the samples run on past the stated end."""
    file.seek(stated_end)
    rest = file.read(_MOST_PADDING_BYTES + 1)
    if len(rest) < 8 or (len(rest) <= _MOST_PADDING_BYTES and not any(rest)):
        return False
    for after in (rest, rest[1:]):  # an odd chunk should be followed by a pad byte
        size = min(int.from_bytes(after[4:8], "little"), int.from_bytes(after[4:8], "big"))
        if after.startswith(TAGS) or (_CHUNK_NAME.match(after) and size <= min(file_end, 1 << 24)):
            return False
    return True
