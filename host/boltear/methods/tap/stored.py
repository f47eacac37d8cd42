"""Keep a dataclass of arrays in a model file."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

Part = TypeVar("Part")


def to_arrays(prefix: str, part: Any) -> dict[str, np.ndarray]:
    return {f"{prefix}_{field.name}": np.asarray(getattr(part, field.name)) for field in fields(part)}


def from_arrays(prefix: str, kind: type[Part], arrays: Mapping[str, np.ndarray]) -> Part:
    dataclass: Any = kind
    stored = [(field.type, arrays[f"{prefix}_{field.name}"]) for field in fields(dataclass)]
    return kind(*(array.item() if wanted is float else array for wanted, array in stored))
