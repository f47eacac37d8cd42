"""`classify`: a verdict for each recording, by any method."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from boltear.errors import BoltearError
from boltear.learning.parallel import attempt_each
from boltear.methods import Verdict, method_named
from boltear.model_file import ModelSource, load_model
from boltear.progress import SILENT, Progress
from boltear.recordings import Files, find_recordings, open_recording

NOT_ASSESSED = "not assessed"


@dataclass(frozen=True)
class Classification:
    file: str
    verdict: Verdict
    error: str | None = None  # why the verdict is NOT_ASSESSED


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
