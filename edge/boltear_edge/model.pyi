"""What the node uses of an exported model's module. This file is only for type checking."""

from array import array
from typing import Protocol

class Model(Protocol):
    DIGEST: str
    LABELS: tuple[str, ...]
    TARGET: int  # its place in LABELS
    KNOWN_FRAMES: object

    def vote(self, features: array[int], votes: array[int], /) -> None: ...
