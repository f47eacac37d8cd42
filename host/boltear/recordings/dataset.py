"""A folder of labelled recordings."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from boltear.errors import BoltearError
from boltear.progress import SILENT, Progress
from boltear.recordings.files import find_recordings, open_recording
from boltear.recordings.recording import Recording


@dataclass(frozen=True)
class Example:
    recording: Recording
    label: str
    group: str


@dataclass(frozen=True)
class Dataset:
    root: Path
    examples: tuple[Example, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({example.label for example in self.examples}))


def load_dataset(
    root: str | PathLike[str],
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    progress: Progress = SILENT,
) -> Dataset:
    root = Path(root)
    if not root.is_dir():
        raise BoltearError(f"{root}: no such folder. Check the path.")
    examples = []
    for path in find_recordings([root], progress):
        parts = path.relative_to(root).parts
        recording = open_recording(path, rate_hz=rate_hz, channel=channel, progress=progress)
        examples.append(Example(recording, parts[0], parts[1] if len(parts) > 2 else "/".join(parts)))
    return Dataset(root, tuple(examples))
