"""The forest that lets `classify` tell the other sounds apart. It stays on the workstation.

A board has room for few trees, and the alarm needs all of them for its one question.
"""

from collections.abc import Mapping

import numpy as np

from boltear.learning.search import Sampling, Shape, fit_forest
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field.rows import CANDIDATES, RECORDED, Heard
from boltear.methods.sound.field.selection import columns_of
from boltear.sound.cue_features import MATCH_FEATURES
from boltear.sound.model import FrameForest

_FEATURES = tuple(name for name in CANDIDATES if name not in MATCH_FEATURES)
_SHAPE = Shape(trees=42, depth=40, min_split=4, leaves=256)
_SAMPLING = Sampling(rows_per_tree=4000)
_ROWS_PER_LABEL = 6000


def fit_other_sounds(heard: Mapping[Clip, Heard], seed: int) -> FrameForest:
    audible = {clip: each for clip, each in heard.items() if each.holds == RECORDED}
    labels = tuple(sorted({clip.label for clip in audible}))
    rng, rows, classes = np.random.default_rng(seed), [], []
    for index, label in enumerate(labels):
        own = [each for clip, each in audible.items() if clip.label == label]
        for each in own:
            count = _ROWS_PER_LABEL // len(own) + 1
            rows.append(each.rows[rng.choice(np.flatnonzero(each.classes == RECORDED), count)])
            classes.append(np.full(count, index))
    values = np.vstack(rows)[:, columns_of(_FEATURES)]
    forest = fit_forest(values, np.concatenate(classes), _SHAPE, sampling=_SAMPLING, seed=seed)
    return FrameForest(labels, _FEATURES, 0, forest)
