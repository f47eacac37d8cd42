"""The interface that the sound, tap and shapelet packages each provide."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from boltear.boards import BoardName
from boltear.errors import BoltearError
from boltear.progress import Progress
from boltear.report import Report

if TYPE_CHECKING:
    from boltear.model_file import Model
    from boltear.recordings import Dataset, Recording

MethodName = Literal["sound", "tap", "shapelet"]
Recipe = Literal["field", "paper"]


@dataclass(frozen=True)
class TrainOptions:
    recipe: Recipe = "field"
    seed: int = 0
    target: str | None = None  # the class that matters: sound's alarm, or tap's loosest level
    compare: bool = False  # also score other classifiers
    board: BoardName = "pico"  # sound
    false_alarms_per_hour: float | None = None  # sound
    scheduler: str | None = None  # sound: a Dask scheduler's address
    candidates: int | None = None  # shapelet
    time_budget_s: float | None = None  # shapelet


@dataclass(frozen=True)
class Verdict:
    """What a model makes of one recording."""

    label: str
    confidence: float | None
    details: dict[str, Any] = field(default_factory=dict)  # further columns, as JSON values


class Method(Protocol):
    """A method's package. Importing it is cheap: training code loads when `train` is called."""

    OPTIONS: tuple[str, ...]  # the TrainOptions that it takes, besides recipe and seed

    def train(self, dataset: "Dataset", options: TrainOptions, progress: Progress) -> tuple["Model", Report]:
        """Fit a model, and score its recipe on held-out groups."""

    def evaluate(self, model: "Model", dataset: "Dataset", progress: Progress) -> Report:
        """Score a model on labelled recordings."""

    def load_classifier(self, model: "Model") -> Callable[["Recording"], Verdict]:
        """Prepare a model once, for many recordings. The result is safe to call from several threads."""

    def describe(self, model: "Model") -> dict[str, Any]:
        """What `inspect` shows of a model, as JSON values."""


def method_named(name: str) -> Method:
    if name not in get_args(MethodName):
        raise BoltearError(f"There is no method {name!r}. Choose from {', '.join(get_args(MethodName))}.")
    package: Any = importlib.import_module(f"{__name__}.{name}")
    return package
