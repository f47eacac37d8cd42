"""Find recordings, and open each with the reader for its format."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import soundfile

from boltear.errors import BoltearError
from boltear.progress import SILENT, Progress
from boltear.recordings.recording import Recording

_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".m4a", ".csv", ".npy")


def open_recording(
    path: str | PathLike[str],
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    progress: Progress = SILENT,
) -> Recording:
    path = Path(path)
    names: list[str] = []
    try:
        if path.suffix.lower() == ".npy":
            values = np.load(path)
        elif path.suffix.lower() == ".csv":
            lines = path.read_text().splitlines()
            while lines[0][0].isalpha():
                names = lines.pop(0).split(",")
            values = np.loadtxt(lines, delimiter=",")
        elif path.suffix.lower() == ".m4a":
            import av

            with av.open(str(path)) as container:
                frames = list(container.decode(audio=0))
            values, rate_hz = np.hstack([frame.to_ndarray() for frame in frames]).T, frames[0].rate
        else:
            values, rate_hz = soundfile.read(path)
    except (OSError, ValueError, RuntimeError) as error:
        raise BoltearError(f"{path}: cannot read it ({error}). Copy it again.") from error
    values = values.reshape(len(values), -1).astype(float)
    names = names or [str(number + 1) for number in range(values.shape[1])]
    recording = Recording(path, str(path), rate_hz, tuple(names), len(values), values)
    if channel is None:
        return recording
    return Recording(path, str(path), rate_hz, (channel,), len(values), recording.read([channel]))


def find_recordings(paths: Iterable[str | PathLike[str]], progress: Progress = SILENT) -> list[Path]:
    found = []
    for path in map(Path, paths):
        inside = (p for p in path.rglob("*") if p.suffix.lower() in _SUFFIXES and p.name[0] != ".")
        found += sorted(inside) if path.is_dir() else [path]
    return found
