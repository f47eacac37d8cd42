"""Compile the emulator's analysis while the demo trains. The first time, that takes ten seconds or more."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from boltear.sound.tables import build_tables
from boltear_core.features import PLAIN_SHIFT, analyse, new_buffers, zeros
from boltear_core.framing import HOP


@contextmanager
def compiling_meanwhile() -> Iterator[None]:
    """In another process, as numba holds the GIL. If that fails, the emulator compiles for itself."""
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        except BaseException:
            process.kill()
            raise


if __name__ == "__main__":
    tables = build_tables(["lines"])
    analyse(zeros(HOP), PLAIN_SHIFT, 0, tables, new_buffers(tables))
