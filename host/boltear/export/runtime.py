"""The node's own code, ready to copy to a board."""

from pathlib import Path

import boltear_core
import boltear_edge
from boltear.boards import Board
from boltear.export.mpy import compile_mpy


def runtime_files(board: Board) -> dict[str, bytes]:
    """Contents by path on the board. A board that runs CPython gets its runtime from pip instead."""
    if board.architecture is None:
        return {}
    files = {}
    for package in boltear_core, boltear_edge:
        root = Path(package.__path__[0])
        for path in sorted(root.rglob("*.py")):
            name = path.relative_to(root.parent).as_posix()
            if name != "boltear_core/host.py":
                content = compile_mpy(path.read_text(encoding="utf-8"), name, board.architecture)
                files[f"lib/{name.removesuffix('.py')}.mpy"] = content
    return files
