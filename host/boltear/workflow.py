"""Train, evaluate and classify, for any method."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import get_args

from boltear.errors import BoltearError
from boltear.learning.parallel import attempt_each
from boltear.methods import MethodName, Recipe, TrainOptions, Verdict, method_named
from boltear.model_file import Model, ModelSource, load_model
from boltear.progress import SILENT, Progress
from boltear.recordings import Files, find_recordings, load_dataset, open_recording
from boltear.report import Report

NOT_ASSESSED = "not assessed"

_LOWEST_AUDIO_HZ = 8000


@dataclass(frozen=True)
class Classification:
    file: str
    verdict: Verdict
    error: str | None = None  # why the verdict is NOT_ASSESSED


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
    for option in fields(options):
        taken = option.name in ("recipe", "seed", *package.OPTIONS)
        if not taken and getattr(options, option.name) != option.default:
            flag = option.name.removesuffix("_s").replace("_", "-")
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


def classify(
    model: ModelSource,
    files: Files,
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    progress: Progress = SILENT,
) -> Iterator[Classification]:
    """One result for each file, or each recording in a folder. A refused file stays, as not assessed.

    The results are in order, and the work is spread over all cores.
    """
    model = load_model(model)
    judge = method_named(model.method).load_classifier(model)

    def assess(path: Path) -> Verdict:
        return judge(open_recording(path, rate_hz=rate_hz, channel=channel, progress=progress))

    for path, result in attempt_each(assess, find_recordings(files, progress)):
        if isinstance(result, BoltearError):
            yield Classification(str(path), Verdict(NOT_ASSESSED, None), str(result))
        else:
            yield Classification(str(path), result)
