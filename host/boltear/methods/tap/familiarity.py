"""Whether a tap resembles anything in training. A classifier gives a level to any sound at all."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltear.methods.tap.folds import Origins
from boltear.methods.tap.taps import Features

_GROUPS = ("balance", "sharpness", "attack", "damping", "ring time")
_LEAST_SD_DB = 1.0  # so that near copies in training do not make every new tap strange
_MARGIN = 1.25  # beyond the strangest of the held-out training taps
_LEAST_LIMIT = 2.0


@dataclass(frozen=True, eq=False)
class Familiarity:
    means: np.ndarray  # by level and feature
    scale: np.ndarray  # by feature
    limit: float

    @classmethod
    def fit(cls, features: Features, origins: Origins, seed: int) -> Self:
        values = _columns(features)
        # Each group of features counts alike, however many it has.
        widths = [features[name].shape[1] for name in _GROUPS]
        weight = np.sqrt(np.repeat(widths, widths) * len(_GROUPS))

        def spread(taps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            level = origins.level[taps]
            means = np.array([values[taps][level == index].mean(axis=0) for index in np.unique(level)])
            return means, np.maximum((values[taps] - means[level]).std(axis=0), _LEAST_SD_DB) * weight

        distances = [_distance(values[held], *spread(~held)) for held in origins.held_out(seed)[1]]
        limit = max(_MARGIN * float(np.quantile(np.concatenate(distances), 0.95)), _LEAST_LIMIT)
        return cls(*spread(np.ones(len(values), bool)), limit)

    def strangeness(self, features: Features) -> np.ndarray:
        """Above 1 for a tap that is unlike every level."""
        return _distance(_columns(features), self.means, self.scale) / self.limit


def _columns(features: Features) -> np.ndarray:
    return np.hstack([features[name] for name in _GROUPS])


def _distance(values: np.ndarray, means: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """To the nearest level, as a root mean square of standard deviations."""
    return np.min([np.linalg.norm((values - mean) / scale, axis=1) for mean in means], axis=0)
