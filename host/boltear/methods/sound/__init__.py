"""The sound method: a forest on fixed-point features that listens for a rattling joint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from boltear.boards import BoardName
from boltear.methods import CommonOptions, Verdict
from boltear.progress import Progress
from boltear.report import Report

if TYPE_CHECKING:
    from boltear.findings.marked import MarkedFinding
    from boltear.model_file import Model
    from boltear.recordings import Dataset, Recording

SITE = "site"  # the label of ordinary sound that has none of its own
_SHOWN = "rule", "board", "microphone", "channel", "deaf"


@dataclass(frozen=True)
class Options(CommonOptions):
    target: str | None = None  # the label that raises the alarm
    compare: bool = False  # also score other classifiers
    board: BoardName = "pico"
    false_alarms_per_hour: float | None = None
    scheduler: str | None = None  # a Dask scheduler's address
    trust_labels: bool = field(default=False, kw_only=True)  # learn to ignore a "harmless" sound that rattles
    marked: Sequence["MarkedFinding"] = field(default=(), kw_only=True)  # `train` fills it from `db`


def train(dataset: "Dataset", options: Options, progress: Progress) -> tuple["Model", Report]:
    from boltear.methods.sound import training

    return training.train(dataset, options, progress)


def evaluate(model: "Model", dataset: "Dataset", progress: Progress) -> Report:
    from boltear.methods.sound import evaluation

    return evaluation.evaluate(model, dataset, progress)


def load_classifier(model: "Model") -> Callable[["Recording"], Verdict]:
    from boltear.methods.sound.classifier import classify_recording
    from boltear.sound.model import SoundModel

    return partial(classify_recording, SoundModel.from_model(model))


def describe(model: "Model") -> dict[str, Any]:
    from boltear.sound.model import SoundModel

    sound = SoundModel.from_model(model)
    return {
        "target": sound.target,
        "features": list(sound.alarm.features),
        "trees": sound.alarm.trees,
        "nodes": len(sound.alarm.forest.feature),
        **{name: model.settings[name] for name in _SHOWN if name in model.settings},
    }
