"""Write a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from boltear.errors import BoltearError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended without an error."""
    target = Path(os.path.realpath(path))  # a link keeps pointing at the file
    draft = target.parent / f".boltear-{os.urandom(6).hex()}.part"
    try:
        if path.exists() and not path.is_file():
            raise BoltearError(f"{path}: is a folder or a device. Give the name of a file to write.")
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
