"""Train and evaluate, for any method."""

from dataclasses import dataclass, fields
from os import PathLike
from typing import get_args

from boltear.errors import BoltearError
from boltear.methods import MethodName, Recipe, method_named, shapelet, sound, tap
from boltear.model_file import Model, ModelSource, load_model
from boltear.progress import SILENT, Progress
from boltear.recordings import load_dataset
from boltear.report import Report

_LOWEST_AUDIO_HZ = 8000


@dataclass(frozen=True)
class TrainOptions(tap.Options, shapelet.Options, sound.Options):
    """Every method's options. One that the chosen method does not take is refused."""


def train(
    data: str | PathLike[str],
    method: MethodName = "sound",
    options: TrainOptions | None = None,
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    progress: Progress = SILENT,
) -> tuple[Model, Report]:
    """Fit a model on a folder of labelled recordings. The report has its scores on held-out groups."""
    options, package = options or TrainOptions(), method_named(method)
    if options.recipe not in get_args(Recipe):
        raise BoltearError(f"There is no recipe {options.recipe!r}. Choose field or paper.")
    taken = {option.name for option in fields(package.Options)}
    for option in fields(options):
        if option.name not in taken and getattr(options, option.name) != option.default:
            flag = option.name.removesuffix("_s").replace("_", "-").replace("levels", "level")
            raise BoltearError(f"--{flag} does not apply to the {method} method. Leave it out.")
    dataset = load_dataset(data, rate_hz=rate_hz, channel=channel, progress=progress)
    if method != "shapelet" and all((e.recording.rate_hz or 0) < _LOWEST_AUDIO_HZ for e in dataset.examples):
        progress.note(f"{data}: if these are vibration records and not sound, give --method shapelet.")
    return package.train(dataset, options, progress)


def evaluate(
    model: ModelSource,
    data: str | PathLike[str],
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    progress: Progress = SILENT,
) -> Report:
    """Score a model on a folder of labelled recordings."""
    model = load_model(model)
    dataset = load_dataset(data, rate_hz=rate_hz, channel=channel, progress=progress)
    return method_named(model.method).evaluate(model, dataset, progress)
