"""Train a tap model, and score it on joints that it has not heard."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boltear.errors import BoltearError, refuse
from boltear.learning.parallel import attempt_each, require_each
from boltear.learning.splits import paper_split
from boltear.methods import Verdict
from boltear.methods.labels import check_known, check_trainable
from boltear.methods.tap import Options, report
from boltear.methods.tap.classifier import UNSURE, Classifier, measure
from boltear.methods.tap.field_features import energy_times_s
from boltear.methods.tap.folds import Origins
from boltear.methods.tap.levels import Levels, order_levels
from boltear.methods.tap.paper import PaperSeries
from boltear.methods.tap.scoring import Outcome
from boltear.methods.tap.taps import LONGEST_RING_S, SHORTEST_RING_S, Features, read_taps, rows
from boltear.model_file import Model
from boltear.progress import Progress
from boltear.recordings import Dataset
from boltear.report import Report

_LEAST_TAPS = 5  # of each level: enough to hold some out twice over


@dataclass(frozen=True, eq=False)
class _TapTable:
    """Every tap of a dataset, one a row."""

    levels: Levels
    ring_s: float
    time_s: np.ndarray
    clear_s: np.ndarray
    features: Features
    origins: Origins

    @classmethod
    def read(cls, dataset: Dataset, options: Options, progress: Progress) -> Self:
        examples = dataset.examples
        recordings = [example.recording for example in examples]
        found = require_each(read_taps, recordings, progress, "Finding taps")
        recording = np.repeat(np.arange(len(found)), [len(taps.time_s) for taps in found])
        labels = np.array([example.label for example in examples])[recording]
        half_life_s = np.concatenate([energy_times_s(taps.clips, np.array([0.5]))[:, 0] for taps in found])
        levels = order_levels(
            {n: float(np.median(half_life_s[labels == n])) for n in dataset.labels}, options.target
        )
        clear_s = np.concatenate([taps.clear_s for taps in found])
        # Listen for as long as three taps in four are left to ring, in steps of 10 ms.
        ring_s = float(
            np.clip(np.floor(np.quantile(clear_s, 0.25) * 100) / 100, SHORTEST_RING_S, LONGEST_RING_S)
        )
        for label in levels.names:
            if (count := (clear_s[labels == label] >= ring_s).sum()) < _LEAST_TAPS:
                raise BoltearError(
                    f"{dataset.root / label}: training needs {_LEAST_TAPS} taps of each level that ring for "
                    f"{ring_s:g} s before the next, and this has {count}. Record more, about a second apart."
                )
        measured = require_each(
            lambda index: measure(recordings[index], found[index], options.recipe, ring_s),
            range(len(found)),
            progress,
            "Measuring taps",
        )
        features = {name: np.concatenate([each[name] for each in measured]) for name in measured[0]}
        level = np.array([levels.names.index(example.label) for example in examples])
        joint = np.unique([example.group for example in examples], return_inverse=True)[1]
        time_s = np.concatenate([taps.time_s for taps in found])
        return cls(
            levels, ring_s, time_s, clear_s, features, Origins(level[recording], joint[recording], recording)
        )

    @property
    def clear(self) -> np.ndarray:
        return self.clear_s >= self.ring_s

    def fit(self, which: np.ndarray, options: Options) -> Classifier:
        which = which & self.clear
        features, origins = rows(self.features, which), self.origins[which]
        return Classifier.fit(options.recipe, self.levels, self.ring_s, features, origins, options.seed)

    def judge(self, classifier: Classifier, which: np.ndarray) -> Verdict:
        return classifier.judge(self.time_s[which], self.clear_s[which], rows(self.features, which))


def train(dataset: Dataset, options: Options, progress: Progress) -> tuple[Model, Report]:
    _check_labels(dataset)
    table = _TapTable.read(dataset, options, progress)
    unit, folds = table.origins.held_out(options.seed, usable=table.clear, least_taps=2)
    outcomes = []
    for done, held in enumerate(folds):
        progress.step(f"Holding out {unit}s", done, len(folds))
        classifier = table.fit(~held, options)
        for index in np.unique(table.origins.recording[held]):
            verdict = table.judge(classifier, held & (table.origins.recording == index))
            outcomes.append(Outcome(dataset.examples[index], verdict))
    progress.step("Fitting the model")
    first = dataset.examples[0].recording
    classifier = replace(table.fit(table.clear, options), channel=first.channels[0] if first.picked else None)
    paper_accuracy = _paper_protocol(table, options.seed) if options.recipe == "paper" else None
    # A file outside any group is named by its path, which another dataset may well have too.
    joints = sorted({example.group for example in dataset.examples if "/" not in example.group})
    lines = report.line_section(table.features["lines"], table.origins.level, table.levels)
    findings = report.training_report(classifier, outcomes, unit, bool(joints), paper_accuracy, lines)
    return classifier.to_model(joints), findings


def evaluate(model: Model, dataset: Dataset, progress: Progress) -> Report:
    classifier = Classifier.from_model(model)
    check_known(dataset, model.labels)
    recordings = [classifier.heard_in(example.recording) for example in dataset.examples]
    outcomes, refusals = [], []
    for done, (recording, verdict) in enumerate(attempt_each(classifier.classify, recordings)):
        progress.step("Classifying", done, len(recordings))
        if isinstance(verdict, BoltearError):
            refusals.append(str(verdict))
            doubt = f"not assessed: {verdict}"
            verdict = Verdict(UNSURE, None, {"likeliest": None, "doubt": doubt, "taps": []})
        outcomes.append(Outcome(replace(dataset.examples[done], recording=recording), verdict))
    if len(refusals) == len(outcomes):
        refuse(refusals)
    for refusal in refusals:
        progress.note(refusal)
    heard = sorted({example.group for example in dataset.examples} & set(model.settings["joints"]))
    return report.evaluation_report(classifier, outcomes, heard)


def _check_labels(dataset: Dataset) -> None:
    check_trainable(dataset)
    if UNSURE in dataset.labels:
        raise BoltearError(f"{dataset.root / UNSURE}: {UNSURE} is a verdict, not a level. Move the folder.")


def _paper_protocol(table: _TapTable, seed: int) -> float:
    """Accuracy on a random 30% of each level's taps, as the paper measures it."""
    features, level = rows(table.features, table.clear), table.origins.level[table.clear]
    training, apart = paper_split(level, seed), np.arange(len(level))
    series = PaperSeries.fit(rows(features, training), Origins(level, apart, apart)[training], seed)
    return float((series.predict(rows(features, ~training))[0] == level[~training]).mean())
