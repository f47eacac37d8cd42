"""Debian's 32-bit MicroPython."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from boltear.boards import BOARDS
from rigs.cache import RigError, rig_folder

I386 = replace(BOARDS["pico2"], architecture="x86")  # for build_bundle and runtime_files


def i386_command(heap_bytes: int = 16_000_000) -> list[str]:
    """The interpreter's command line. It runs through its own loader, so it needs no i386 system."""
    usr = rig_folder("i386") / "usr"
    libraries = usr / "lib/i386-linux-gnu"
    loader = [str(libraries / "ld-linux.so.2"), "--library-path", str(libraries)]
    return [*loader, str(usr / "bin/micropython"), "-X", f"heapsize={heap_bytes}"]


def run_on_i386(
    script: str, files: Mapping[str, bytes] = {}, *, heap_bytes: int = 16_000_000, timeout_s: float = 300
) -> str:
    """What `script` prints. As on a board, it imports from its own folder and from lib/."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {**files, "script.py": script.encode()}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        done = subprocess.run(
            [*i386_command(heap_bytes), "script.py"],
            cwd=folder,
            env={**os.environ, "MICROPYPATH": ".frozen:lib"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout_s,
        )
    if done.returncode:
        raise RigError(f"MicroPython exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout
