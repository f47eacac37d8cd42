"""Failures that the user can fix."""

import importlib
from types import ModuleType


class BoltearError(Exception):
    """Its message names the file or port, the cause and the fix."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BoltearError(
            f"{module} is not installed. In boltear's folder, run: pip install '.[{extra}]'"
        ) from error
