"""The default recipe: a 15-feature forest that fits the board, built and calibrated for a site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boltear.boards import board_named
from boltear.errors import BoltearError
from boltear.evaluation import group_folds
from boltear.methods import TrainOptions
from boltear.methods.sound import report
from boltear.methods.sound.calibration import calibrate
from boltear.methods.sound.classifier import judge_sound
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field_rows import CANDIDATES, FoldRows, fold_rows
from boltear.methods.sound.frames import FrameStream
from boltear.methods.sound.importance import importance, ranked
from boltear.methods.sound.mixtures import Sources
from boltear.methods.sound.model import FrameForest, SoundModel
from boltear.methods.sound.modes import mean_slopes, pattern
from boltear.methods.sound.naming import NAMING_FEATURES, fit_naming
from boltear.methods.sound.search import Fold, Limits, Ranges, Sampling, Shape, fit_forest, search
from boltear.methods.sound.search_report import importance_section, search_section
from boltear.methods.sound.tables import build_tables
from boltear.methods.sound.trial import RATTLES_PER_SNR, Trial, run_trial
from boltear.methods.sound.workers import run_jobs
from boltear.progress import Progress
from boltear.report import Report

KEPT_FEATURES = 15
MAX_FOLDS = 4

_RANGES = Ranges(trees=(16, 36), depth=(4, 24), min_split=(2, 200), leaves=(16, 128))
_SAMPLING = Sampling(rows_per_tree=15_000)
_RANKING_SHAPE = Shape(trees=96, depth=40, min_split=2, leaves=64)
_MAX_COMPARISONS = 600  # about 0.06 ms on a Pico
_OTHER_WEIGHT = 3  # a false alarm costs more than a missed frame


@dataclass(frozen=True, eq=False)
class _Rows:
    """The rows of every fold together."""

    values: np.ndarray
    classes: np.ndarray  # 1 for the target
    fold: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[FoldRows]) -> "_Rows":
        return cls(
            np.vstack([part.rows for part in parts]),
            np.concatenate([part.is_target for part in parts]).astype(int),
            np.repeat(range(len(parts)), [len(part.rows) for part in parts]),
        )

    @property
    def weights(self) -> np.ndarray:
        return (np.array([_OTHER_WEIGHT, 1]) / np.bincount(self.classes))[self.classes]

    @property
    def splits(self) -> list[Fold]:
        return [
            (np.flatnonzero(self.fold != k), np.flatnonzero(self.fold == k)) for k in np.unique(self.fold)
        ]


def train_field(
    clips: Sequence[Clip], target: str, options: TrainOptions, progress: Progress
) -> tuple[SoundModel, Report]:
    seed, scheduler, board = options.seed, options.scheduler, board_named(options.board)
    folds = _folds(clips, target, seed)
    sources = [Sources.of(fold, target) for fold in folds]

    # A fold's rows are matched against the other folds' resonances. So the forest leans on resonances only
    # as far as they carry over to groups that it has not heard.
    slopes = [mean_slopes(each, np.random.default_rng((seed, k))) for k, each in enumerate(sources)]
    modes = [pattern(slopes[:k] + slopes[k + 1 :]) for k in range(len(folds))]
    jobs = [(sources[k], modes[k], (seed, k)) for k in range(len(folds))]
    parts = run_jobs(fold_rows, jobs, progress=progress, stage=f"Mixing {target} into the other sounds")
    rows = _Rows.of(parts)

    importances = importance(
        rows.values, rows.classes, rows.fold, weights=rows.weights, shape=_RANKING_SHAPE,
        seed=seed, scheduler=scheduler, progress=progress,
    )  # fmt: skip
    columns = ranked(importances)[:KEPT_FEATURES]
    features, kept = tuple(CANDIDATES[column] for column in columns), rows.values[:, columns]

    limits = Limits(board.forest_bytes // board.bytes_per_node, _MAX_COMPARISONS)
    found = search(
        kept, rows.classes, rows.splits, _RANGES, weights=rows.weights, limits=limits, sampling=_SAMPLING,
        seed=seed, scheduler=scheduler, progress=progress,
    )  # fmt: skip
    forest = fit_forest(
        kept, rows.classes, found.winner, weights=rows.weights, limits=limits, sampling=_SAMPLING,
        seed=seed, scheduler=scheduler, progress=progress,
    )  # fmt: skip
    other = "other" if target != "other" else "background"
    alarm = FrameForest((other, target), features, 0, forest, pattern(slopes))

    held_out = [replace(alarm, forest=found.forests[k], modes=modes[k]) for k in range(len(folds))]
    trials = [
        (held_out[k], target, sources[k], RATTLES_PER_SNR // len(folds), seed) for k in range(len(folds))
    ]
    trial = Trial.joined(
        run_jobs(run_trial, trials, progress=progress, stage="Calibrating on held-out sound")
    )
    stress = [
        each.votes(replace(frames, features=frames.features[:, columns]))[:, 1]
        for each, part in zip(held_out, parts, strict=True)
        for frames in part.stress
    ]
    model = SoundModel(alarm, target, calibrate(trial, stress, options.false_alarms_per_hour))
    model, called = _with_naming(model, held_out, folds, seed, progress)

    sections = [importance_section(CANDIDATES, importances, features), search_section(found)]
    findings = report.alarm_report(
        model, trial, [clip for fold in folds for clip in fold], called, sections, board
    )
    return model, findings


def _folds(clips: Sequence[Clip], target: str, seed: int) -> list[list[Clip]]:
    """Whole groups, dealt so that each fold has both the target and other sounds."""
    for count in range(MAX_FOLDS, 1, -1):
        fold_of = group_folds([clip.label for clip in clips], [clip.group for clip in clips], count, seed)
        folds = [[clip for clip, k in zip(clips, fold_of, strict=True) if k == fold] for fold in range(count)]
        if all({clip.label == target for clip in fold} == {True, False} for fold in folds):
            return folds
    raise BoltearError(
        f"The recordings cannot be split into two sets of groups that each hold {target} and other sounds. "
        f"Record both on another day or joint, as DATA/LABEL/GROUP/FILE."
    )


def _with_naming(
    model: SoundModel, held_out: Sequence[FrameForest], folds: list[list[Clip]], seed: int, progress: Progress
) -> tuple[SoundModel, list[str]]:
    """The model with its naming forest, and what each clip is called by models that have not heard it."""
    clips = [clip for fold in folds for clip in fold]
    labels = tuple(sorted({clip.label for clip in clips} - {model.target}))
    tables = build_tables(NAMING_FEATURES)
    stage = "Learning to name the other sounds"
    heard = run_jobs(
        lambda clip: FrameStream(tables).feed(clip.samples),
        [[clip] for clip in clips],
        progress=progress,
        stage=stage,
    )
    frames = dict(zip(clips, heard, strict=True))
    called = []
    for alarm, fold in zip(held_out, folds, strict=True):
        rest = {clip: each for clip, each in frames.items() if clip.group not in {c.group for c in fold}}
        unheard = replace(model, alarm=alarm, naming=fit_naming(rest, labels, seed))
        called += run_jobs(
            lambda clip, m=unheard: judge_sound(m, [clip.samples]).label, [[clip] for clip in fold]
        )
    return replace(model, naming=fit_naming(frames, labels, seed)), called
