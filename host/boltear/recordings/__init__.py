"""Read recordings as people bring them: audio, instrument files, tables, and folders of them."""

from boltear.recordings.dataset import UNMARKED, Dataset, Example, load_dataset
from boltear.recordings.folders import Files, find_recordings
from boltear.recordings.formats import open_recording
from boltear.recordings.options import ReadOptions
from boltear.recordings.recording import Recording

__all__ = [
    "UNMARKED",
    "Dataset",
    "Example",
    "Files",
    "ReadOptions",
    "Recording",
    "find_recordings",
    "load_dataset",
    "open_recording",
]
