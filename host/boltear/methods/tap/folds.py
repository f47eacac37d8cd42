"""Which taps to hold out together."""

from dataclasses import dataclass, fields
from typing import Literal, Self

import numpy as np

from boltear.errors import BoltearError
from boltear.learning.splits import usable_folds

Unit = Literal["joint", "recording", "tap"]
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Origins:
    """Where each row of features came from, as indices."""

    level: np.ndarray
    joint: np.ndarray
    recording: np.ndarray
    tap: np.ndarray  # among all the taps
    copy: np.ndarray  # 0 for the tap as recorded, and more for its changed copies

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def held_out(
        self, seed: int, *, usable: np.ndarray | bool = True, least_taps: int = 1
    ) -> tuple[Unit, list[np.ndarray]]:
        """A mask for each fold, of the largest unit that leaves enough usable taps of every level."""
        units: dict[Unit, np.ndarray] = {"joint": self.joint, "recording": self.recording, "tap": self.tap}

        def leaves_enough(held: np.ndarray) -> bool:
            left = self.level[~held & usable & (self.copy == 0)]
            return all((left == level).sum() >= least_taps for level in np.unique(self.level))

        for unit, groups in units.items():
            if masks := usable_folds(self.level.tolist(), groups.tolist(), _FOLDS, seed, leaves_enough):
                return unit, masks
        raise BoltearError("A level has too few taps to hold any out. Record more, about a second apart.")


def members(*keys: np.ndarray) -> list[np.ndarray]:
    """The rows that share each combination of the keys."""
    group = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1]
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
