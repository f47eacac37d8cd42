"""Turn one fold's scenes and recordings into the rows that the alarm's forest learns from."""

from dataclasses import dataclass

import numpy as np

from boltear.methods.sound.simulation.mixtures import Sources
from boltear.methods.sound.simulation.scenes import training_scene
from boltear.sound.frames import Frames, FrameStream
from boltear.sound.tables import FEATURES, build_tables
from boltear_core.framing import HOP, RATE_HZ

# mfcc0 is the loudness, which the microphone's gain and distance decide.
CANDIDATES = tuple(name for name in FEATURES if name != "mfcc0")

OTHER, TARGET, SIMILAR = range(3)

_SETTLING_FRAMES = 6  # the context needs this long to notice the target
_FADING_FRAMES = 24  # and this long to forget it
_OTHER_FRAMES_KEPT = 0.1  # neighbouring frames say much the same
_TARGET_ROWS_PER_SCENE = 24
_RECORDED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class FoldRows:
    rows: np.ndarray  # CANDIDATES
    classes: np.ndarray
    stress: list[Frames]  # the whole of each scene without the target


def scene_count(sources: Sources) -> int:
    """More noise supports more scenes, up to what a forest this small can use."""
    return int(np.clip(sum(len(clip.samples) for clip in sources.noises) * 1.5 / RATE_HZ, 240, 1200))


def fold_rows(sources: Sources, modes: tuple[int, ...], seed: tuple[int, int]) -> FoldRows:
    tables, rng = build_tables(CANDIDATES, modes), np.random.default_rng(seed)
    rows: dict[int, list[np.ndarray]] = {OTHER: [], TARGET: [], SIMILAR: []}
    stress = []
    for number in range(scene_count(sources)):
        scene = training_scene(sources, number, rng)
        frames = FrameStream(tables).feed(scene.sound)
        other = frames.gate_open & (rng.random(len(frames.level)) < _OTHER_FRAMES_KEPT)
        if scene.target is None:
            stress.append(frames)
        else:
            first, last = scene.target.start // HOP, scene.target.stop // HOP
            other[max(first - 1, 0) : last + _FADING_FRAMES] = False
            heard = frames.features[first + _SETTLING_FRAMES : last]
            rows[SIMILAR if scene.retuned else TARGET].append(rng.permutation(heard)[:_TARGET_ROWS_PER_SCENE])
        rows[OTHER].append(frames.features[other])
    share = _RECORDED_ROWS * HOP / sum(len(clip.samples) for clip in sources.noises)
    for clip in sources.noises:
        frames = FrameStream(tables).feed(clip.samples)
        rows[OTHER].append(frames.features[frames.gate_open & (rng.random(len(frames.level)) < share)])
    stacked = [np.vstack(parts) for parts in rows.values()]
    return FoldRows(np.vstack(stacked), np.repeat(list(rows), list(map(len, stacked))), stress)
