"""The forest that lets `classify` tell the other sounds apart. It stays on the workstation.

A board has room for few trees, and the alarm needs all of them for its one question.
"""

from collections.abc import Mapping

import numpy as np

from boltear.learning.search import Sampling, Shape, fit_forest
from boltear.methods.sound.clips import Clip
from boltear.sound.frames import Frames
from boltear.sound.model import FrameForest
from boltear.sound.tables import FEATURES

# mfcc0 follows the gain, and the modes are the target's alone.
NAMING_FEATURES = tuple(name for name in FEATURES if name != "mfcc0" and not name.startswith("modes"))

_SHAPE = Shape(trees=42, depth=40, min_split=4, leaves=256)
_SAMPLING = Sampling(rows_per_tree=4000)
_ROWS_PER_LABEL = 6000


def fit_naming(frames: Mapping[Clip, Frames], labels: tuple[str, ...], seed: int) -> FrameForest:
    """`frames` are each clip's NAMING_FEATURES."""
    rng, rows, classes = np.random.default_rng(seed), [], []
    for index, label in enumerate(labels):
        heard = [each for clip, each in frames.items() if clip.label == label and each.gate_open.any()]
        for each in heard:
            count = _ROWS_PER_LABEL // len(heard) + 1
            rows.append(each.features[rng.choice(np.flatnonzero(each.gate_open), count)])
            classes.append(np.full(count, index))
    forest = fit_forest(np.vstack(rows), np.concatenate(classes), _SHAPE, sampling=_SAMPLING, seed=seed)
    return FrameForest(labels, NAMING_FEATURES, 0, forest)
