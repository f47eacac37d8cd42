"""Debian's 32-bit MicroPython: for x86, and for Arm under QEMU."""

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
    return _command("i386", "i386-linux-gnu/ld-linux.so.2", heap_bytes)


def run_on_i386(
    script: str, files: Mapping[str, bytes] = {}, *, heap_bytes: int = 16_000_000, timeout_s: float = 300
) -> str:
    """What `script` prints. As on a board, it imports from its own folder and from lib/."""
    return _run(i386_command(heap_bytes), script, files, timeout_s)


def run_on_armhf(script: str, files: Mapping[str, bytes] = {}, *, timeout_s: float = 300) -> str:
    """As `run_on_i386`. It loads the Pico 2's .mpy files."""
    command = _command("armhf", "arm-linux-gnueabihf/ld-linux-armhf.so.3", 16_000_000)
    return _run(["qemu-arm-static", *command], script, files, timeout_s)


def _command(rig: str, loader_path: str, heap_bytes: int) -> list[str]:
    """The interpreter runs through its own loader, so it needs no system of its architecture."""
    usr = rig_folder(rig) / "usr"
    loader = usr / "lib" / loader_path
    interpreter = [str(usr / "bin/micropython"), "-X", f"heapsize={heap_bytes}"]
    return [str(loader), "--library-path", str(loader.parent), *interpreter]


def _run(command: list[str], script: str, files: Mapping[str, bytes], timeout_s: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {**files, "script.py": script.encode()}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        done = subprocess.run(
            [*command, "script.py"],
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
