"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from boltear.errors import BoltearError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended without an error."""
    draft = path.parent / f".boltear-{os.urandom(6).hex()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise BoltearError(
            f"{path}: cannot write it ({error.strerror}). Any earlier file there is unchanged. "
            "Free some space or choose another path."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
