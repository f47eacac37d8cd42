"""A folder of recordings, labelled by their class folders or by Audacity label tracks."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from boltear.errors import BoltearError, listed, refuse
from boltear.progress import SILENT, Progress
from boltear.recordings.folders import Contents, contents_of, note_strays
from boltear.recordings.formats import TABLE_SUFFIXES, check_rate, open_recording
from boltear.recordings.label_track import labelled_regions
from boltear.recordings.recording import Recording

_STRETCHES = 5
_LAYOUT = "Lay recordings out as DATA/LABEL/FILE, or put an Audacity label track beside each."


@dataclass(frozen=True)
class Example:
    recording: Recording
    label: str
    group: str  # a joint, specimen, site or day: held out as a whole
    marked: bool = False  # a region of its file, labelled by a track and not by its folder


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
    """Read `root`/LABEL/FILE and `root`/LABEL/GROUP/FILE, and the regions of recordings with a label track.

    Every file is read through. If any is bad, the error names them: a model or a score made from the rest
    would not be the one that was asked for.
    """
    root = Path(root)
    check_rate(rate_hz)
    folder, contents = _survey(root, progress)
    faults = [
        f"{track}: is a label track with no recording of the same name beside it. Rename or remove it."
        for track in contents.lone_tracks
    ]
    filed, marked = [], []
    for done, path in enumerate(contents.recordings):
        progress.step("Reading recordings", done, len(contents.recordings))
        try:
            recording = open_recording(path, rate_hz=rate_hz, channel=channel, progress=progress)
            recording.check()
            parts = _parts(path, folder)
            if path in contents.tracks:
                regions = labelled_regions(recording, contents.tracks[path])
                marked += [(parts, region, label) for region, label in regions]
            elif len(parts) > 1:
                filed.append(Example(recording, parts[0], _group(parts, 1)))
            else:
                raise BoltearError(f"{path}: has no label. {_LAYOUT}")
        except BoltearError as error:
            faults.append(str(error))
    refuse(faults)

    labels = {example.label for example in filed} | {label for _, _, label in marked}
    regions_grouped = [
        Example(region, label, _group(parts, 1 if parts[0] in labels else 0), marked=True)
        for parts, region, label in marked
    ]
    _note_lookalikes(root, labels, progress)
    return Dataset(root, (*filed, *_in_stretches(regions_grouped, filed, progress)))


def _survey(root: Path, progress: Progress) -> tuple[Path, Contents]:
    """The folder that labels are relative to, and what is to be read in it."""
    if root.is_file():
        tracks = contents_of(root.parent, deep=False).tracks
        if root not in tracks:
            raise BoltearError(f"{root}: is a file, with no label track beside it. {_LAYOUT}")
        return root.parent, Contents([root], tracks)
    if not root.is_dir():
        raise BoltearError(f"{root}: there is no such folder. Check the path.")
    contents = contents_of(root)
    if any(path.parent != root or path in contents.tracks for path in contents.recordings):
        # A table beside the class folders is a list of the recordings, or the like.
        beside = {p for p in contents.recordings if p.parent == root and p.suffix.lower() in TABLE_SUFFIXES}
        beside -= contents.tracks.keys()
        contents.strays += beside
        contents.recordings = [path for path in contents.recordings if path not in beside]
    elif contents.recordings and not contents.lone_tracks and contents.recordings != [root]:
        raise BoltearError(f"{root}: its recordings have no labels. {_LAYOUT}")
    note_strays(root, contents.strays, progress)
    if not contents.recordings:
        raise BoltearError(f"{root}: holds no recordings. {_LAYOUT}")
    used = {path.relative_to(root).parts[:1] for path in contents.recordings}
    for name in sorted({p.relative_to(root).parts[:1] for p in contents.strays if p.parent != root} - used):
        progress.note(f"{root / name[0]}: holds no recordings, so it is not a class.")
    return root, contents


def _parts(path: Path, folder: Path) -> list[str]:
    """macOS stores é as e and an accent. Both spellings must be one label."""
    parts = [unicodedata.normalize("NFC", part) for part in path.relative_to(folder).parts]
    if any("\ud800" <= character <= "\udfff" for character in "".join(parts[:-1])):
        raise BoltearError(f"{path}: the name of its folder is not valid Unicode. Rename the folder.")
    return parts


def _group(parts: list[str], depth: int) -> str:
    """The folder at `depth`. A file outside any is a group of its own."""
    return parts[depth] if len(parts) > depth + 1 else "/".join(parts)


def _in_stretches(regions: list[Example], filed: list[Example], progress: Progress) -> list[Example]:
    """A label found in one group cannot be held out, so its regions are grouped by stretch of time."""
    groups, places = defaultdict(set), defaultdict(list)
    for example in (*regions, *filed):
        groups[example.label].add(example.group)
    for place, example in enumerate(regions):
        if len(groups[example.label]) == 1:
            places[example.label].append(place)
    divided = {label: own for label, own in places.items() if len(own) > 1}
    regions = list(regions)
    for own in divided.values():
        for rank, place in enumerate(own):
            stretch = rank * min(_STRETCHES, len(own)) // len(own) + 1
            regions[place] = replace(regions[place], group=f"{regions[place].group}, stretch {stretch}")
    if divided:
        progress.note(
            f"{listed(sorted(divided))}: marked in only one recording or group, so stretches of it are held "
            "out in turn. Expect lower scores on another day or site, and add a recording of one."
        )
    return regions


def _note_lookalikes(root: Path, labels: set[str], progress: Progress) -> None:
    spellings = defaultdict(list)
    for label in sorted(labels):
        spellings[label.casefold().strip()].append(label)
    for alike in spellings.values():
        if len(alike) > 1:
            progress.note(f"{root}: {listed(alike)} are separate classes. If they are one, spell them alike.")
