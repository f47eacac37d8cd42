"""A dataset's sound, decoded once and held at the node's rate."""

from dataclasses import dataclass

import numpy as np

from boltear.errors import BoltearError
from boltear.learning.parallel import require_each
from boltear.progress import SILENT, Progress
from boltear.recordings import Dataset, Example
from boltear.sound.frames import MIN_RATE_HZ
from boltear_core.framing import RATE_HZ

MAX_HOURS = 4  # 1.2 GB of samples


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
    return require_each(_load, dataset.examples, progress, "Reading recordings")


def _load(example: Example) -> Clip:
    recording = example.recording
    samples = recording.mono(RATE_HZ, needs_hz=MIN_RATE_HZ)
    return Clip(recording.name, example.label, example.group, samples, recording.known_rate_hz())
