"""Turn scenes and recordings into the rows that the alarm's trees learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice
from typing import NamedTuple, TypeVar

import numpy as np

from boltear.methods.sound.clips import Clip
from boltear.methods.sound.simulation import scenes
from boltear.methods.sound.simulation.lean import SPOILERS, Spoil
from boltear.methods.sound.simulation.scenes import Kind, Scene, picked_up
from boltear.methods.sound.simulation.signals import SAMPLES
from boltear.methods.sound.simulation.sources import Sources
from boltear.parallel import run_jobs
from boltear.progress import SILENT, Progress
from boltear.sound.cue_features import CUE_FEATURES
from boltear.sound.frames import Frames, frames_of_each
from boltear.sound.tables import PAPER_FEATURES, build_tables
from boltear_core.features import Tables
from boltear_core.framing import HOP, RATE_HZ

# mfcc0 is the loudness, which the microphone's gain and distance decide.
CANDIDATES = (*CUE_FEATURES, *PAPER_FEATURES[1:])
STRIDE = 4  # frames to a row, since the cues change once in four
ROW_S = STRIDE * HOP / RATE_HZ
_SCENE_FRAMES = SAMPLES // HOP
_BATCH = 16  # sounds to a job, which the kernels hear side by side

Item = TypeVar("Item")

# What a row holds: the site's sound as RECORDED, a HARMLESS scene, or a rattle on an UNKNOWN or a STAGED
# body. In a rattle's first frames, its pattern can be matched but the other cues have not settled.
UNSURE, RECORDED, HARMLESS, UNKNOWN_START, UNKNOWN, STAGED_START, STAGED = range(-1, 6)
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


class Question(NamedTuple):
    """The classes of row that some trees are to find, and the rattles that they are not to."""

    wanted: tuple[int, ...]
    unwanted: tuple[int, ...] = ()


# Staged rattles count here only when retuned. All of them would pull these trees towards one structure.
ANY_RATTLE = Question((UNKNOWN,))
# Half a second of rattling is too like other things to go by. Only the staged resonances may tell.
STAGED_RATTLE = Question((STAGED_START, STAGED), (UNKNOWN_START, UNKNOWN))


@dataclass(frozen=True, eq=False)
class Heard:
    """One unbroken sound, as a row of CANDIDATES for every STRIDE frames."""

    rows: np.ndarray
    classes: np.ndarray

    @property
    def holds(self) -> int:
        """The last of the classes that it has."""
        return int(self.classes.max(initial=UNSURE))

    def without(self, column: int, *, above: int) -> "Heard":
        return Heard(self.rows, np.where(self.rows[:, column] > above, UNSURE, self.classes))


def candidate_tables(pattern: Sequence[int] = ()) -> Tables:
    return build_tables(CANDIDATES, pattern=pattern)


def hear_pieces(
    pieces: Sequence[Clip], pattern: Sequence[int] = (), progress: Progress = SILENT, stage: str = ""
) -> dict[Clip, Heard]:
    tables, longest_first = candidate_tables(pattern), sorted(pieces, key=lambda piece: -piece.seconds)
    jobs = [(tables, [piece.samples for piece in batch]) for batch in _batches(longest_first)]
    heard = chain.from_iterable(run_jobs(_hear_recordings, jobs, progress=progress, stage=stage))
    by_piece = dict(zip(longest_first, heard, strict=True))
    return {piece: by_piece[piece] for piece in pieces}


def hear_spoilt(
    pieces: Sequence[Clip], tables: Tables, spoil: Spoil, seed: Sequence[int], progress: Progress, stage: str
) -> list[Heard]:
    def hear(number: int, batch: Sequence[Clip]) -> list[Heard]:
        rng = np.random.default_rng((*seed, number))
        return _hear_recordings(tables, [spoil(piece.samples, rng) for piece in batch])

    jobs = list(enumerate(_batches(sorted(pieces, key=lambda piece: -piece.seconds))))
    return list(chain.from_iterable(run_jobs(hear, jobs, progress=progress, stage=stage)))


def _hear_recordings(tables: Tables, sounds: Sequence[np.ndarray]) -> list[Heard]:
    return [_heard(frames, RECORDED) for frames in frames_of_each(tables, sounds)]


def _heard(frames: Frames, classes: np.ndarray | int, first: int = 0) -> Heard:
    kept = slice(first, None, STRIDE)
    return Heard(frames.features[kept].copy(), np.where(frames.gate_open[kept], classes, UNSURE))


def _batches(items: Sequence[Item]) -> list[Sequence[Item]]:
    return [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]


def alarm_kinds(sources: Sources, count: int) -> list[Kind]:
    """`count` scenes, and more for any staged or dismissed sounds."""
    kinds = list(islice(cycle(_ALARM_KINDS), count))
    if sources.staged:
        kinds += [scenes.staged_rattle] * (count // 3) + [scenes.retuned_rattle] * (count // 10)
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
    lean_share: float = 0,
) -> tuple[list[Heard], dict[str, list[Heard]]]:
    """A scene of each kind, and that share of them again as each kind of lean sound."""
    jobs = [(tables, sources, batch, seed, lean_share) for batch in _batches(list(enumerate(kinds)))]
    heard = list(chain.from_iterable(run_jobs(_hear_scenes, jobs, progress=progress, stage=stage)))
    lean = {name: [each for each, spoilt in heard if spoilt == name] for name in SPOILERS}
    return [each for each, spoilt in heard if not spoilt], lean


def _hear_scenes(
    tables: Tables,
    sources: Sources,
    kinds: Sequence[tuple[int, Kind]],
    seed: Sequence[int],
    lean_share: float,
) -> list[tuple[Heard, str]]:
    made = []
    for number, kind in kinds:
        rng = np.random.default_rng((*seed, number))
        scene = kind(sources, rng)
        for spoilt in ("", *SPOILERS) if rng.random() < lean_share else ("",):
            made.append((kind, picked_up(scene, rng, SPOILERS.get(spoilt)), spoilt))
    frames = frames_of_each(tables, [np.tile(scene.sound, 1 + scene.lasting) for _, scene, _ in made])
    return [
        (_heard(own, _classes(kind, scene), first=scene.lasting * _SCENE_FRAMES), spoilt)
        for (kind, scene, spoilt), own in zip(made, frames, strict=True)
    ]


def _classes(kind: Kind, scene: Scene) -> np.ndarray:
    frame = np.arange(0, _SCENE_FRAMES, STRIDE)
    classes = np.full(len(frame), UNSURE)
    if scene.rattle is None:
        classes[frame >= _WAKING_FRAMES] = RECORDED if kind is scenes.dismissed_in_site else HARMLESS
    else:
        age = np.where(frame < scene.rattle.stop // HOP, frame - scene.rattle.start // HOP, -1)
        is_staged = kind is scenes.staged_rattle
        classes[age >= _KNOWN_FRAMES] = STAGED_START if is_staged else UNKNOWN_START
        classes[age >= _SETTLED_FRAMES] = STAGED if is_staged else UNKNOWN
    return classes


def stacked(
    heard: Sequence[Heard], question: Question, columns: Sequence[int], thinning: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that bear on the question, and which of them are wanted.

    Half of the scenes' other rows are left out, before any further `thinning`: real sound should count most.
    """
    classes = np.concatenate([each.classes for each in heard])
    is_wanted, place = np.isin(classes, question.wanted), np.arange(len(classes))
    is_other = np.isin(classes, (HARMLESS, *question.unwanted)) & (place // thinning % 2 == 0)
    kept = is_wanted | (classes == RECORDED) | is_other
    kept &= place % thinning == 0
    masks = np.split(kept, np.cumsum([len(each.classes) for each in heard])[:-1])
    rows = np.vstack([each.rows[mask][:, columns] for each, mask in zip(heard, masks, strict=True)])
    return rows, is_wanted[kept]
