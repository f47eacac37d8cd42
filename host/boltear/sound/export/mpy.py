"""Compile Python source for a MicroPython board."""

import subprocess
import tempfile
from pathlib import Path

import mpy_cross

from boltear.errors import BoltearError


def compile_mpy(source: str, name: str, architecture: str) -> bytes:
    """`name` is the file's name in the board's tracebacks."""
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "source.py"), Path(folder, "source.mpy")
        given.write_text(source, encoding="utf-8")
        options = [f"-march={architecture}", "-X", "heapsize=256M", "-s", name, "-o", str(made)]
        compiler = mpy_cross.run(*options, str(given), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        complaint = compiler.communicate()[0].decode(errors="replace").strip()
        if compiler.returncode:
            raise BoltearError(f"mpy-cross cannot compile {name} for {architecture}: {complaint}")
        return made.read_bytes()
