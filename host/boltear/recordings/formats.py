"""Open a recording with the reader for its format."""

import importlib
import math
from os import PathLike
from pathlib import Path

import numpy as np

from boltear.errors import BoltearError
from boltear.progress import SILENT, Progress
from boltear.recordings.channels import pick
from boltear.recordings.in_memory import ArraySource, NamedArray
from boltear.recordings.label_track import is_label_track
from boltear.recordings.recording import Recording
from boltear.recordings.source import Source, reading
from boltear.recordings.table import open_text

TEXT_SUFFIXES = (".txt", ".dat", ".log")  # a table, a label track or someone's notes
TABLE_SUFFIXES = (".csv", ".tsv", *TEXT_SUFFIXES)

# Each is read(path, channel, progress), and is imported when needed: some bring large libraries.
_READERS = {
    "audio.read_audio": ".wav .wave .bwf .rf64 .w64 .flac .ogg .oga .opus .aif .aiff .aifc .au",
    "phone_audio.read_phone_audio": ".m4a .mp3 .aac .mp4 .mov .3gp .amr .webm .caf",
    "tdms.read_tdms": ".tdms",
    "arrays.read_mat": ".mat",
    "arrays.read_npy": ".npy",
    "table.read_table": " ".join(TABLE_SUFFIXES),
}
READER_OF_SUFFIX = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()}


def open_recording(
    path: str | PathLike[str] | np.ndarray | NamedArray,
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    progress: Progress = SILENT,
) -> Recording:
    """`rate_hz` is for files that state no rate. `channel` is a name or a number, from 1."""
    check_rate(rate_hz)
    if isinstance(path, np.ndarray | NamedArray):
        source: Source = ArraySource(path if isinstance(path, NamedArray) else NamedArray(path))
    else:
        with reading(Path(path), "a recording"):
            source = _read(Path(path), channel, progress)
    path = source.path
    if rate_hz and source.rate_hz and not math.isclose(rate_hz, source.rate_hz, rel_tol=0.01):
        progress.note(f"{path}: states a rate of {source.rate_hz:g} Hz, which is used in place of --rate.")
    # The readers of measurements pick the channel themselves, so that a fault in another does not matter.
    places = tuple(range(len(source.channels)))
    if channel is not None and source.scale != "measured":
        places = (pick(path, source.channels, channel),)
    return Recording(
        str(path), source.rate_hz or rate_hz, source.samples, channel is not None, source, places
    )


def check_rate(rate_hz: float | None) -> None:
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise BoltearError(f"--rate cannot be {rate_hz:g}. Give the samples a second, such as 1024.")


def first_lines(path: Path) -> list[str]:
    with open_text(path) as file:
        text = file.read(1 << 15)
        return text.split("\n")[: -1 if file.read(1) else None]


def _read(path: Path, channel: str | None, progress: Progress) -> Source:
    size = path.stat().st_size
    if path.is_dir():
        next(path.iterdir(), None)  # a folder that cannot be listed says so
        raise BoltearError(f"{path}: is a folder with no recordings in it. Check the path.")
    if not path.is_file():
        raise BoltearError(f"{path}: is not an ordinary file. Save the recording to one first.")
    if not size:
        raise BoltearError(f"{path}: is empty. Copy or record it again.")
    reader = READER_OF_SUFFIX.get(path.suffix.lower())
    if reader is None:
        raise BoltearError(
            f"{path}: its extension is not that of a recording. "
            "Save it as WAV, FLAC, Ogg, MP3, m4a, TDMS, .mat, NPY or CSV."
        )
    if path.suffix.lower() in TEXT_SUFFIXES and is_label_track(path, first_lines(path)):
        raise BoltearError(
            f"{path}: is an Audacity label track, which holds no signal. "
            "Keep it beside its recording, under the same name, and give the recording."
        )
    module, function = reader.split(".")
    return getattr(importlib.import_module(f"{__package__}.{module}"), function)(path, channel, progress)
