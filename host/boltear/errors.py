"""Failures that the user can fix, and lists of things in their messages."""

import importlib
from collections.abc import Sequence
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


def some_of(items: Sequence[str], most: int = 12, separator: str = ", ") -> str:
    """The first few, and how many more there are."""
    more = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*items[:most], *more])


def listed(names: Sequence[str], most: int = 12) -> str:
    return some_of([repr(name) for name in names], most)


def refuse(faults: Sequence[str]) -> None:
    """Raise them as one error, if there are any. A long list is nearly always one fault, so it is cut."""
    if len(faults) == 1:
        raise BoltearError(faults[0])
    if faults:
        heading = f"{len(faults):,} files cannot be used. Fix or remove them.\n"
        raise BoltearError(heading + some_of(faults, separator="\n"))
