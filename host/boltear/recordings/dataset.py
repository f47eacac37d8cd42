"""Labelled recordings: by label folders, by label tracks, or by a manifest."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal

from boltear.errors import BoltearError, listed, refuse
from boltear.parallel import attempt_each
from boltear.progress import SILENT, Progress
from boltear.recordings.formats import open_recording
from boltear.recordings.label_track import label_key, labelled_regions, usual_spellings
from boltear.recordings.manifest import Entry
from boltear.recordings.options import ReadOptions, check_rate
from boltear.recordings.recording import Recording
from boltear.recordings.survey import LAYOUT, entries_of, of_split

UNMARKED = "unmarked"

_STRETCHES = 5
_SOUND_WORD = re.compile(
    r"(ambien(t|ce)|background|ordinary|normal|harmless|healthy|quiet|silence|noise|sound|heavy|light|and"
    r"|wind|rain|hail|thunder|storm|weather|bird(song)?|insect|animal|wildlife|speech|voice"
    r"|traffic|train|aircraft|engine|machine(ry)?|construction|tool|tight|loose|rattle|vibrating)s?"
)


@dataclass(frozen=True)
class Example:
    recording: Recording
    label: str
    group: str  # a joint, specimen, site or day: held out as a whole
    marked: bool = False  # a region of its file, from a track or a manifest's start and end


@dataclass(frozen=True)
class Dataset:
    root: Path
    examples: tuple[Example, ...]
    unmarked: tuple[Example, ...] = ()  # whole recordings whose label track is empty

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({example.label for example in self.examples}))


def load_dataset(
    root: str | PathLike[str],
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    read_options: ReadOptions | None = None,
    split: Literal["train", "test"] | None = None,
    check: bool = True,
    unlabelled: str | None = None,
    progress: Progress = SILENT,
) -> Dataset:
    """Read `root`/LABEL/FILE and `root`/LABEL/GROUP/FILE, regions that label tracks mark, or a manifest.

    If the data is divided for training and testing, `split` takes one part. Without it, all are read.

    Every file is read through. If any is bad, the error names them: a model or a score made from the rest
    would not be the one that was asked for. `check=False` only opens each file, for a caller that will decode
    them all anyway. With `unlabelled`, `root` may be a recording or a plain folder, which gets it.
    """
    root = Path(root)
    check_rate(rate_hz)
    if split not in (None, "train", "test"):
        raise BoltearError(f"There is no split {split!r}. Choose train or test.")
    entries, faults = entries_of(root, progress, unlabelled)
    entries = of_split(root, entries, split, progress)

    def load(entry: Entry) -> tuple[Recording, list[tuple[Recording, str]]]:
        recording = open_recording(
            entry.file, rate_hz=rate_hz, channel=channel, read_options=read_options, progress=progress
        )
        if check:
            recording.check()
        recording.shed()
        if not (entry.label or entry.tracks or entry.marks):
            raise BoltearError(f"{entry.file}: has no label. {LAYOUT}")
        return recording, labelled_regions(recording, entry.tracks, entry.marks)

    parts: list[tuple[Entry, Recording, str, bool]] = []  # each with its label, and whether it is a region
    empty = []
    for done, (entry, loaded) in enumerate(attempt_each(load, entries)):
        progress.step("Reading recordings", done, len(entries))
        if isinstance(loaded, BoltearError):
            faults.append(str(loaded))
            continue
        recording, regions = loaded
        parts += [(entry, region, label, True) for region, label in regions]
        if entry.label:
            parts.append((entry, recording, entry.label, False))
        elif not regions:
            empty.append((entry, recording))
    refuse(faults)
    _refuse_missing_tracks(entries, sorted({label for *_, label, marked in parts if marked}), progress)

    usual = usual_spellings(label for *_, label, _ in parts)
    for label in (label for label in sorted(usual) if usual[label] != unicodedata.normalize("NFC", label)):
        progress.note(f"{root}: read the label {label!r} as {usual[label]!r}, its usual spelling.")
    keys = set(map(label_key, usual))
    examples = [Example(part, usual[label], _group(e, keys), marked) for e, part, label, marked in parts]
    examples.sort(key=lambda example: example.marked)
    unmarked = (Example(recording, UNMARKED, _group(e, keys), marked=True) for e, recording in empty)
    return Dataset(root, tuple(_in_stretches(examples, progress)), tuple(unmarked))


def _refuse_missing_tracks(entries: list[Entry], marks: list[str], progress: Progress) -> None:
    """A folder with tracks is a site or a day. One that lost them must not become a harmless label.

    So beside such folders, or tracks that lie in none, one without tracks is a label only if a track uses its
    name, or if it is named for a sound and they are not.
    """
    known = set(map(label_key, marks))
    tracked = {entry.folders[0] for entry in entries if entry.tracks and entry.folders}
    sites = sorted(name for name in tracked if label_key(name) not in known)
    if not any(map(_names_a_sound, sites)):
        known |= {label_key(entry.label) for entry in entries if entry.label and _names_a_sound(entry.label)}
    doubted = [entry for entry in entries if entry.label and label_key(entry.label) not in known]
    loose = {
        Path(str(entry.file)).resolve().parent.name for entry in entries if entry.tracks and not entry.folders
    }
    if places := [*sites, *sorted(loose)]:
        move = f"those with tracks into a folder named {marks[0]!r}" if marks else "them all up into DATA"
        refuse(
            [
                f"{entry.file}: has no label track, unlike the recordings in {listed(places, 3)}. Export its "
                f"labels as {Path(str(entry.file)).stem}.txt, or leave that file empty if there is nothing "
                f"to mark. If {entry.label!r} is its label, move {move}."
                for entry in doubted
            ]
        )
    elif doubted and any(entry.tracks for entry in entries):
        names = listed(sorted({str(entry.label) for entry in doubted}))
        progress.note(f"{names}: taken as labels, as the recordings in these folders have no label tracks.")


def _names_a_sound(folder: str) -> bool:
    return all(map(_SOUND_WORD.fullmatch, re.split(r"[ _-]+", label_key(folder))))


def _group(entry: Entry, label_keys: set[str]) -> str:
    """Its first folder that is not a label's. A file outside any is a group of its own."""
    depth = int(bool(entry.folders) and label_key(entry.folders[0]) in label_keys)
    return entry.folders[depth] if len(entry.folders) > depth else entry.group


def _in_stretches(examples: list[Example], progress: Progress) -> list[Example]:
    """A label found in one group cannot be held out, so its regions are grouped by stretch of time."""
    groups, places = defaultdict(set), defaultdict(list)
    for place, example in enumerate(examples):
        groups[example.label].add(example.group)
        if example.marked:
            places[example.label].append(place)
    divided = {label: own for label, own in places.items() if len(own) > 1 and len(groups[label]) == 1}
    for own in divided.values():
        for rank, place in enumerate(own):
            stretch = rank * min(_STRETCHES, len(own)) // len(own) + 1
            examples[place] = replace(examples[place], group=f"{examples[place].group}, stretch {stretch}")
    if divided:
        progress.note(
            f"{listed(sorted(divided))}: marked in only one recording or group, so the model is tested on "
            "other parts of that. Scores will be lower on another day or site: add a recording from one."
        )
    return examples
