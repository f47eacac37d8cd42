"""The tap test: a joint's torque level, from a recording of hammer taps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from boltear.methods import CommonOptions, Verdict
from boltear.progress import Progress
from boltear.report import Report

if TYPE_CHECKING:
    from boltear.model_file import Model
    from boltear.recordings import Dataset, Recording


@dataclass(frozen=True)
class Options(CommonOptions):
    target: str | None = None  # the loosest level
    levels: tuple[str, ...] | None = field(default=None, kw_only=True)  # every level, loosest first


def train(dataset: "Dataset", options: Options, progress: Progress) -> tuple["Model", Report]:
    from boltear.methods.tap import training

    return training.train(dataset, options, progress)


def evaluate(model: "Model", dataset: "Dataset", progress: Progress) -> Report:
    from boltear.methods.tap import training

    return training.evaluate(model, dataset, progress)


def load_classifier(model: "Model") -> Callable[["Recording"], Verdict]:
    from boltear.methods.tap.classifier import Classifier

    return Classifier.from_model(model).classify


def describe(model: "Model") -> dict[str, Any]:
    from boltear.methods.tap.classifier import Classifier

    classifier = Classifier.from_model(model)
    return {**model.settings, "steps": classifier.recipe.describe(model.labels)}
