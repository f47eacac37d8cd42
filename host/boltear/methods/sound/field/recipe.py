"""The default recipe: a 15-feature forest that fits the board, built and calibrated for a site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boltear.boards import Board, board_named
from boltear.errors import BoltearError
from boltear.learning.importance import KEPT_FEATURES, importance, ranked
from boltear.learning.parallel import run_jobs
from boltear.learning.search import Fold, Limits, Ranges, Sampling, Shape, fit_forest, search
from boltear.learning.splits import group_folds
from boltear.methods.sound import Options, report
from boltear.methods.sound.classifier import judge_sound
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.compare import comparison_section, contests_of
from boltear.methods.sound.field.calibration import calibrate, rule_at
from boltear.methods.sound.field.modes import mean_slopes, pattern
from boltear.methods.sound.field.other_sounds import NAMING_FEATURES, fit_naming
from boltear.methods.sound.field.rows import CANDIDATES, SIMILAR, TARGET, FoldRows, fold_rows
from boltear.methods.sound.search_report import importance_section, search_section
from boltear.methods.sound.simulation.mixtures import Sources
from boltear.methods.sound.trial import RATTLES_PER_SNR, Trial, run_trial
from boltear.progress import Progress
from boltear.report import Report, Section
from boltear.sound.frames import FrameStream
from boltear.sound.model import FrameForest, SoundModel, similar_label
from boltear.sound.tables import build_tables

MAX_FOLDS = 4

_RANGES = Ranges(trees=(16, 36), depth=(4, 24), min_split=(2, 200), leaves=(16, 128))
_SAMPLING = Sampling(rows_per_tree=15_000)
_RANKING_SHAPE = Shape(trees=96, depth=40, min_split=2, leaves=64)
_MAX_FILTERBANK_BYTES = 5500  # about 0.33 ms on a Pico
_MAX_COMPARISONS = 600  # about 0.06 ms on a Pico
_CLASS_WEIGHTS = np.array([3, 1, 0.6])  # of OTHER, TARGET and SIMILAR: a false alarm costs most


@dataclass(frozen=True, eq=False)
class _Rows:
    """The rows of every fold together."""

    values: np.ndarray
    classes: np.ndarray
    fold: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[FoldRows]) -> "_Rows":
        values = np.vstack([part.rows for part in parts])
        classes = np.concatenate([part.classes for part in parts])
        # If some groups do not ring like the others, a brief rattle must count whatever its resonances.
        match = values[:, CANDIDATES.index("modes")]
        if np.percentile(match[classes == TARGET], 10) <= np.percentile(match[classes != TARGET], 95):
            classes[classes == SIMILAR] = TARGET
        return cls(values, classes, np.repeat(range(len(parts)), [len(part.rows) for part in parts]))

    @property
    def weights(self) -> np.ndarray:
        return _CLASS_WEIGHTS[self.classes] / np.bincount(self.classes)[self.classes]

    @property
    def splits(self) -> list[Fold]:
        return [
            (np.flatnonzero(self.fold != k), np.flatnonzero(self.fold == k)) for k in np.unique(self.fold)
        ]


def train_field(
    clips: Sequence[Clip], target: str, options: Options, progress: Progress
) -> tuple[SoundModel, Report]:
    seed, board = options.seed, board_named(options.board)
    folds = _folds(clips, target, seed)
    sources = [Sources.of(fold, target) for fold in folds]

    # A fold's rows are matched against the other folds' resonances. So the forest leans on resonances only
    # as far as they carry over to groups that it has not heard.
    slopes = [mean_slopes(each, np.random.default_rng((seed, k))) for k, each in enumerate(sources)]
    modes = [pattern(slopes[:k] + slopes[k + 1 :]) for k in range(len(folds))]
    jobs = [(sources[k], modes[k], (seed, k)) for k in range(len(folds))]
    parts = run_jobs(fold_rows, jobs, progress=progress, stage=f"Mixing {target} into the other sounds")
    rows = _Rows.of(parts)

    shared: dict[str, Any] = {
        "weights": rows.weights,
        "seed": seed,
        "scheduler": options.scheduler,
        "progress": progress,
    }
    importances = importance(rows.values, rows.classes, rows.fold, shape=_RANKING_SHAPE, **shared)
    columns = _affordable(ranked(importances), board)
    features, kept = tuple(CANDIDATES[column] for column in columns), rows.values[:, columns]

    limits = Limits(board.max_nodes, _MAX_COMPARISONS)
    found = search(kept, rows.classes, rows.splits, _RANGES, limits=limits, sampling=_SAMPLING, **shared)
    forest = fit_forest(kept, rows.classes, found.winner, limits=limits, sampling=_SAMPLING, **shared)
    labels = ("other" if target != "other" else "background", target, similar_label(target))
    alarm = FrameForest(labels[: rows.classes.max() + 1], features, 0, forest, pattern(slopes))
    model = SoundModel(alarm, target, rule_at(1, 1))

    held_out = [replace(alarm, forest=found.forests[k], modes=modes[k]) for k in range(len(folds))]
    count = RATTLES_PER_SNR // len(folds)
    trials = [(replace(model, alarm=held_out[k]), sources[k], count, seed) for k in range(len(folds))]
    trial = Trial.joined(
        run_jobs(run_trial, trials, progress=progress, stage="Calibrating on held-out sound")
    )
    stress = [
        each.votes(replace(frames, features=frames.features[:, columns]))
        for each, part in zip(held_out, parts, strict=True)
        for frames in part.stress
    ]
    model = replace(model, rule=calibrate(trial, stress, options.false_alarms_per_hour))
    model, called = _with_naming(model, held_out, folds, seed, progress)

    sections = [importance_section(CANDIDATES, importances, features), search_section(found)]
    if options.compare:
        sections.append(_comparison(rows, found.winner, options, progress))
    return model, report.alarm_report(model, trial, called, sections, board)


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


def _affordable(ranking: np.ndarray, board: Board) -> list[int]:
    """The most important columns, passing over any whose bands would take a small board too long."""
    columns: list[int] = []
    for column in ranking:
        filterbank = build_tables([CANDIDATES[each] for each in (*columns, column)]).filterbank
        if len(filterbank) <= _MAX_FILTERBANK_BYTES or not board.architecture:
            columns.append(column)
        if len(columns) == KEPT_FEATURES:
            break
    return columns


def _with_naming(
    model: SoundModel, held_out: Sequence[FrameForest], folds: list[list[Clip]], seed: int, progress: Progress
) -> tuple[SoundModel, dict[Clip, str]]:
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
    called: dict[Clip, str] = {}
    for alarm, fold in zip(held_out, folds, strict=True):
        groups = {clip.group for clip in fold}
        rest = {clip: each for clip, each in frames.items() if clip.group not in groups}
        unheard = replace(model, alarm=alarm, naming=fit_naming(rest, labels, seed))
        verdicts = run_jobs(
            judge_sound, [(unheard, [clip.samples]) for clip in fold], progress=progress, stage=stage
        )
        called |= {clip: verdict.label for clip, verdict in zip(fold, verdicts, strict=True)}
    return replace(model, naming=fit_naming(frames, labels, seed)), called


def _comparison(rows: _Rows, shape: Shape, options: Options, progress: Progress) -> Section:
    shared: dict[str, Any] = {"seed": options.seed, "scheduler": options.scheduler, "progress": progress}
    contests = contests_of(
        rows.values, rows.classes, rows.fold, rows.splits, shape, weights=rows.weights, **shared
    )
    return comparison_section(CANDIDATES, {"held-out groups": contests}, KEPT_FEATURES, **shared)
