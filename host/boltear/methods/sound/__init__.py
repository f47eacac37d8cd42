"""The sound method: a forest on fixed-point features that listens for a rattling joint."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from boltear.boards import BoardName
from boltear.methods import CommonOptions, Verdict
from boltear.progress import Progress
from boltear.report import Report

if TYPE_CHECKING:
    from boltear.model_file import Model
    from boltear.recordings import Dataset, Recording


@dataclass(frozen=True)
class Options(CommonOptions):
    target: str | None = None  # the label that raises the alarm
    compare: bool = False  # also score other classifiers
    board: BoardName = "pico"
    false_alarms_per_hour: float | None = None
    scheduler: str | None = None  # a Dask scheduler's address
    trust_labels: bool = field(default=False, kw_only=True)  # learn to ignore a "harmless" sound that rattles


def train(dataset: "Dataset", options: Options, progress: Progress) -> tuple["Model", Report]:
    from boltear.methods.sound.training import train_sound

    return train_sound(dataset, options, progress)


def evaluate(model: "Model", dataset: "Dataset", progress: Progress) -> Report:
    from boltear.methods.sound.training import evaluate_sound

    return evaluate_sound(model, dataset, progress)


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
        **{name: model.settings[name] for name in ("rule", "board", "microphone") if name in model.settings},
    }
