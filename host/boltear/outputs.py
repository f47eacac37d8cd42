"""Every file that a command writes: whole or not at all, and never over a file of another kind."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from boltear.errors import BoltearError

_HEAD_BYTES = 64


@dataclass(frozen=True)
class Kind:
    """A kind of file, known by how it starts. One that was cut short is still known."""

    name: str
    start: bytes  # a regular expression

    def holds(self, path: Path) -> bool:
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    return re.match(self.start, file.read(_HEAD_BYTES), re.DOTALL) is not None
        return False


MODEL = Kind("a model", rb"PK.{28}model\.json")
REPORT = Kind("a report", rb"<!doctype html>\r?\n<html lang=")
PICTURE = Kind("a PNG picture", rb"\x89PNG")
WAV = Kind("a WAV recording", rb"RIFF....WAVE")
NEW = Kind("one that may be replaced", rb"(?!)")


def check_output(path: Path, kind: Kind) -> None:
    """Refuse a place where `replacing` would fail. Call it before slow work."""
    try:
        if path.exists() and not path.is_file():
            raise BoltearError(f"{path}: is a folder or a device. Give the name of a file to write.")
        if path.exists() and path.stat().st_size and not kind.holds(path):
            raise BoltearError(
                f"{path}: exists and is not {kind.name}, so it is left as it is. Give another name."
            )
        folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    except OSError as error:
        raise BoltearError(f"{path}: cannot write it ({error.strerror}). Choose another path.") from error
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BoltearError(f"{path}: cannot write in {folder}. Choose another path.")


@contextmanager
def replacing(path: Path, kind: Kind) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended without an error."""
    check_output(path, kind)
    target = Path(os.path.realpath(path))  # a link keeps pointing at the file
    draft = target.parent / f".boltear-{os.urandom(6).hex()}.part"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # there may be no earlier file, or no permissions on this disk
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise BoltearError(
            f"{path}: cannot write it ({error.strerror}). Any earlier file there is unchanged. "
            "Free some space or choose another path."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
