"""Where setup.sh puts the rigs."""

import os
from pathlib import Path


class RigError(Exception):
    """A rig is missing, or the script that it ran has failed."""


def rig_folder(name: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("BOLTEAR_RIGS") or cache / "boltear/rigs", name)
    if not folder.is_dir():
        raise RigError(f"{folder} is missing. Run tools/rigs/setup.sh.")
    return folder
