"""Keep a dataclass of arrays in a model file."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

Part = TypeVar("Part")


def to_arrays(prefix: str, part: Any) -> dict[str, np.ndarray]:
    return {f"{prefix}_{field.name}": np.asarray(getattr(part, field.name)) for field in fields(part)}


def from_arrays(prefix: str, kind: type[Part], arrays: Mapping[str, np.ndarray]) -> Part:
    """Indexing with () turns an array of no dimensions back into a number, and leaves others as they are."""
    dataclass: Any = kind
    return kind(*(arrays[f"{prefix}_{field.name}"][()] for field in fields(dataclass)))
