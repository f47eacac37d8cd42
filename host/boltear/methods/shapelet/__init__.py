"""Vibration shapelets: tell a structure's states apart by accelerometer records, and notice a new one."""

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
    compare: bool = False  # also score other classifiers
    candidates: int | None = None
    time_budget_s: float | None = None
    false_alarm_rate: float | None = field(default=None, kw_only=True)  # of records in a trained state


def train(dataset: "Dataset", options: Options, progress: Progress) -> tuple["Model", Report]:
    from boltear.methods.shapelet import training

    return training.train(dataset, options, progress)


def evaluate(model: "Model", dataset: "Dataset", progress: Progress) -> Report:
    from boltear.methods.shapelet.change_report import change_report
    from boltear.methods.shapelet.classifier import Classifier
    from boltear.methods.shapelet.report import evaluation_report

    assessment = Classifier.from_model(model).assess(dataset, progress)
    return evaluation_report(assessment) if assessment.classifier.voter else change_report(assessment)


def load_classifier(model: "Model") -> Callable[["Recording"], Verdict]:
    from boltear.methods.shapelet.classifier import Classifier

    return Classifier.from_model(model).judge


def describe(model: "Model") -> dict[str, Any]:
    from boltear.methods.shapelet.classifier import Classifier

    return Classifier.from_model(model).describe()
