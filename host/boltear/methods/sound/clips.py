"""A dataset's sound, decoded once and held at the node's rate."""

from dataclasses import dataclass

import numpy as np

from boltear.errors import BoltearError
from boltear.methods.sound.frames import MIN_RATE_HZ
from boltear.methods.sound.workers import run_jobs
from boltear.progress import SILENT, Progress
from boltear.recordings import Dataset, Example
from boltear_core.framing import RATE_HZ

MAX_HOURS = 4  # 1.2 GB of samples
_MOST_LISTED = 8


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    label: str
    group: str
    samples: np.ndarray  # float32 at RATE_HZ, full scale 1
    recorded_hz: float = RATE_HZ  # the file's own sample rate

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE_HZ


def load_clips(dataset: Dataset, progress: Progress = SILENT) -> list[Clip]:
    """One clip for each example, in order. A refusal names the files at fault together."""
    recordings = [example.recording for example in dataset.examples]
    hours = sum(recording.samples / recording.known_rate_hz() for recording in recordings) / 3600
    if hours > MAX_HOURS:
        raise BoltearError(
            f"{dataset.root}: holds {hours:.1f} hours of sound, and the limit is {MAX_HOURS}. "
            "Keep a few minutes from each joint and day: variety helps more than length."
        )
    jobs = [(example,) for example in dataset.examples]
    loaded = run_jobs(_load, jobs, progress=progress, stage="Reading recordings")
    if faults := [fault for fault in loaded if isinstance(fault, str)]:
        raise BoltearError(some_of(faults, "\n"))
    return [clip for clip in loaded if isinstance(clip, Clip)]


def some_of(items: list[str], separator: str = ", ") -> str:
    """The first few, and how many more there are."""
    more = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return separator.join(items[:_MOST_LISTED] + more)


def _load(example: Example) -> Clip | str:
    recording = example.recording
    try:
        samples = recording.mono(RATE_HZ, needs_hz=MIN_RATE_HZ)
    except BoltearError as error:
        return str(error)
    return Clip(recording.name, example.label, example.group, samples, recording.known_rate_hz())
