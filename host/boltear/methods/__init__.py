"""The interface that the sound, tap and shapelet packages each provide."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from boltear.errors import BoltearError
from boltear.progress import Progress
from boltear.report import Report

if TYPE_CHECKING:
    from boltear.model_file import Model
    from boltear.recordings import Dataset, Recording

MethodName = Literal["sound", "tap", "shapelet"]
Recipe = Literal["field", "paper"]


@dataclass(frozen=True)
class CommonOptions:
    """Each method's `Options` add its own to these."""

    recipe: Recipe = "field"
    seed: int = 0


@dataclass(frozen=True)
class Verdict:
    """What a model makes of one recording."""

    label: str
    confidence: float | None
    details: dict[str, Any] = field(default_factory=dict)  # further columns, as JSON values


class Method(Protocol):
    """A method's package. Importing it is cheap: training code loads when `train` is called."""

    Options: type[CommonOptions]

    def train(self, dataset: "Dataset", options: Any, progress: Progress) -> tuple["Model", Report]:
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
