"""The node's own code, ready to copy to a board."""

import hashlib
from pathlib import Path

import boltear_core
import boltear_edge
from boltear.boards import Board
from boltear.sound.export.mpy import compile_mpy

CPYTHON_ONLY = ("boltear_core/host.py", "boltear_edge/boards/alsa.py", "boltear_edge/boards/linux.py")


def runtime_files(board: Board) -> dict[str, bytes]:
    """Contents by path on the board. A board that runs CPython gets its runtime from pip instead."""
    if board.architecture is None:
        return {}
    return {
        f"lib/{name.removesuffix('.py')}.mpy": compile_mpy(source, name, board.architecture)
        for name, source in runtime_sources().items()
    }


def runtime_sources() -> dict[str, str]:
    roots = (Path(package.__path__[0]) for package in (boltear_core, boltear_edge))
    paths = {path.relative_to(root.parent).as_posix(): path for root in roots for path in root.rglob("*.py")}
    return {name: paths[name].read_text(encoding="utf-8") for name in sorted(paths.keys() - CPYTHON_ONLY)}


def runtime_digest() -> str:
    """Names this version of the node's code, whichever board it is compiled for."""
    return hashlib.sha256(repr(runtime_sources()).encode()).hexdigest()[:12]
