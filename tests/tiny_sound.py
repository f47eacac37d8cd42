"""A small real sound model that trains in a moment, and scenes for it: bursts of hiss over a low rumble."""

from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from boltear.learning.forest import Forest
from boltear.sound.cue_features import CUE_FEATURES
from boltear.sound.frames import FrameStream
from boltear.sound.model import NEVER, EventRule, FrameForest, SoundModel
from boltear.sound.tables import FEATURES, build_tables

RATE_HZ = 20_000


def scene(seconds, bursts=(), seed=0):
    """16-bit sound as floats, with the target during each (start_s, end_s) of `bursts`."""
    rng = np.random.default_rng(seed)
    count = round(seconds * RATE_HZ)
    sound = np.convolve(rng.normal(0, 0.004, count), np.hanning(40), "same")
    for start_s, end_s in bursts:
        part = sound[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]
        part += rng.normal(0, 0.05, len(part))
    return (np.rint(sound * 32768) / 32768).astype(np.float32)


@cache
def tiny_model(target="rattle", seed=0):
    """A boltear Model. Another seed or target gives another digest."""
    features = (*FEATURES[1:6], *FEATURES[26:33], "ring", "modes", "flux")
    sounds = scene(3, seed=seed), scene(3, [(0, 3)], seed)
    rows = [FrameStream(build_tables(features)).feed(sound).features for sound in sounds]
    fitted = RandomForestClassifier(8, max_leaf_nodes=8, random_state=seed)
    fitted.fit(np.vstack(rows), np.repeat([0, 1], len(rows[0])))
    alarm = FrameForest(
        ("rumble", target), features, 0, Forest.from_sklearn(fitted.estimators_, integer=True)
    )
    sound = SoundModel(alarm, target, EventRule(16, 80, 40, 40))
    return sound.to_model("field", tuple(sorted(alarm.labels)), {"board": "pico"})


@cache
def tiny_cue_model():
    """The same, in format 2: every cue's kernel runs, and each kind of evidence has its own trees."""
    names = [name for name in CUE_FEATURES if name.endswith("_brief")]
    features = ("wpes3", *names[1:4], *names[5:16:2], *names[-3:], "stir", "beat")
    pattern = tuple(np.random.default_rng(0).integers(-127, 128, 224).tolist())
    sounds = scene(3), scene(3, [(0, 3)])
    rows = [FrameStream(build_tables(features, pattern=pattern)).feed(sound).features for sound in sounds]
    trees = []
    for label in 1, 2:
        classes = np.repeat([0, label], len(rows[0]))
        trees += [
            DecisionTreeClassifier(max_leaf_nodes=6, max_features=0.9, random_state=seed).fit(
                np.vstack(rows), classes
            )
            for seed in range(4)
        ]
    labels = ("rumble", "rattle", "like rattle")
    alarm = FrameForest(labels, features, 0, Forest.from_sklearn(trees, integer=True), pattern=pattern)
    sound = SoundModel(alarm, "rattle", EventRule(16, 48, 24, 40, 700, 4, 5, 512, 256, 400))
    return sound.to_model("field", ("rattle", "rumble"), {"board": "pico"})


def faint_model():
    """To it, the target is always faint."""
    alarm = SoundModel.from_model(tiny_model()).alarm
    alarm = replace(alarm, labels=("rumble", "like rattle", "rattle"))
    rule = EventRule(16, NEVER, NEVER, 40, NEVER, 8, 4, NEVER, 512, faint_onset=1200)
    return SoundModel(alarm, "rattle", rule).to_model("field", ("rattle", "rumble"), {"board": "pico"})
