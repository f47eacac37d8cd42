"""Turn scenes and recordings into the rows that the alarm's trees learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from boltear.learning.parallel import run_jobs
from boltear.methods.sound.simulation import scenes
from boltear.methods.sound.simulation.scenes import Kind, training_scene
from boltear.methods.sound.simulation.sources import Sources
from boltear.progress import Progress
from boltear.sound.cue_features import CUE_FEATURES
from boltear.sound.frames import FrameStream
from boltear.sound.tables import PAPER_FEATURES, build_tables
from boltear_core.features import Tables
from boltear_core.framing import HOP, RATE_HZ

# mfcc0 is the loudness, which the microphone's gain and distance decide.
CANDIDATES = (*CUE_FEATURES, *PAPER_FEATURES[1:])
STRIDE = 4  # frames to a row, since the cues change once in four
ROW_S = STRIDE * HOP / RATE_HZ

# What a row holds: the site's sound as RECORDED, a HARMLESS scene, or a rattle.
# A staged rattle is known sooner than its cues settle.
UNSURE, RECORDED, HARMLESS, SIMULATED, STAGED_START, STAGED = range(-1, 5)
_KNOWN_FRAMES, _SETTLED_FRAMES, _WAKING_FRAMES = 12, 30, 20

_ALARM_KINDS: tuple[Kind, ...] = (
    *[scenes.simulated_rattle] * 5,
    scenes.altered_site,
    scenes.site_in_site,
    *[scenes.near_miss_in_site] * 3,
)
_SCREENING_KINDS: tuple[Kind, ...] = (
    *[scenes.clear_rattle] * 2,
    scenes.altered_site,
    *[scenes.near_miss_in_site] * 3,
)


@dataclass(frozen=True, eq=False)
class Heard:
    """One unbroken sound, as a row of CANDIDATES for every STRIDE frames."""

    rows: np.ndarray
    classes: np.ndarray

    @property
    def is_harmless(self) -> bool:
        return bool(self.classes.max(initial=UNSURE) in (RECORDED, HARMLESS))


def candidate_tables(pattern: Sequence[int] = ()) -> Tables:
    return build_tables(CANDIDATES, pattern=pattern)


def hear_recording(tables: Tables, sound: np.ndarray) -> Heard:
    frames = FrameStream(tables).feed(sound)
    return Heard(frames.features[::STRIDE].copy(), np.where(frames.gate_open[::STRIDE], RECORDED, UNSURE))


def alarm_kinds(sources: Sources, count: int) -> list[Kind]:
    """`count` scenes, and more for any staged or dismissed sounds."""
    kinds = list(islice(cycle(_ALARM_KINDS), count))
    kinds += [scenes.staged_rattle] * (count // 3 if sources.staged else 0)
    return kinds + [scenes.dismissed_in_site] * (count // 8 if sources.dismissed else 0)


def screening_kinds(count: int) -> list[Kind]:
    return list(islice(cycle(_SCREENING_KINDS), count))


def hear_scenes(
    tables: Tables,
    sources: Sources,
    kinds: Sequence[Kind],
    seed: Sequence[int],
    progress: Progress,
    stage: str,
) -> list[Heard]:
    jobs = [(tables, kind, sources, (*seed, number)) for number, kind in enumerate(kinds)]
    return run_jobs(_hear_scene, jobs, progress=progress, stage=stage)


def _hear_scene(tables: Tables, kind: Kind, sources: Sources, seed: Sequence[int]) -> Heard:
    scene, stream = training_scene(kind, sources, np.random.default_rng(seed)), FrameStream(tables)
    frames = stream.feed(scene.sound)
    if scene.lasting:
        frames = stream.feed(scene.sound)
    frame = np.arange(0, len(frames.level), STRIDE)
    classes = np.full(len(frame), UNSURE)
    if scene.rattle is None:
        classes[frame >= _WAKING_FRAMES] = HARMLESS
    else:
        age = np.where(frame < scene.rattle.stop // HOP, frame - scene.rattle.start // HOP, -1)
        if kind is scenes.staged_rattle:
            classes[age >= _KNOWN_FRAMES] = STAGED_START
        classes[age >= _SETTLED_FRAMES] = STAGED if kind is scenes.staged_rattle else SIMULATED
    return Heard(frames.features[::STRIDE].copy(), np.where(frames.gate_open[::STRIDE], classes, UNSURE))


def stacked(
    heard: Sequence[Heard], wanted: Sequence[int], columns: Sequence[int], thinning: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the `wanted` classes and the harmless ones, and which of them are wanted.

    Half of a harmless scene's rows are left out, before any further `thinning`: real sound should count most.
    """
    classes = np.concatenate([each.classes for each in heard])
    is_wanted, place = np.isin(classes, wanted), np.arange(len(classes))
    kept = is_wanted | (classes == RECORDED) | (classes == HARMLESS) & (place // thinning % 2 == 0)
    kept &= place % thinning == 0
    masks = np.split(kept, np.cumsum([len(each.classes) for each in heard])[:-1])
    rows = np.vstack([each.rows[mask][:, columns] for each, mask in zip(heard, masks, strict=True)])
    return rows, is_wanted[kept]
