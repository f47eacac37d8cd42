"""Each method's demo, and its synthetic data."""

import importlib
from pathlib import Path


def synthesise(method: str, folder: Path, seed: int) -> None:
    """Write a method's recordings: `folder`/train and `folder`/test, each laid out as DATA."""
    importlib.import_module(f"{__name__}.{method}").synthesise(folder, seed)
