"""A folder of recordings, labelled by their class folders or by Audacity label tracks."""

import os
import re
import unicodedata
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from boltear.errors import BoltearError, listed, refuse
from boltear.progress import SILENT, Progress
from boltear.recordings.folders import Contents, contents_of, note_strays
from boltear.recordings.formats import TABLE_SUFFIXES, check_rate, open_recording
from boltear.recordings.label_track import folded, labelled_regions
from boltear.recordings.recording import Recording

UNMARKED = "unmarked"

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
    unmarked: tuple[Example, ...] = ()  # whole recordings whose label track is empty

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({example.label for example in self.examples}))


def load_dataset(
    root: str | PathLike[str],
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    check: bool = True,
    progress: Progress = SILENT,
) -> Dataset:
    """Read `root`/LABEL/FILE and `root`/LABEL/GROUP/FILE, and the regions of recordings with a label track.

    Every file is read through. If any is bad, the error names them: a model or a score made from the rest
    would not be the one that was asked for. `check=False` only opens each file, for a caller that will decode
    them all anyway.
    """
    root = Path(root)
    check_rate(rate_hz)
    folder, contents = _survey(root, progress)
    faults = [
        f"{track}: is a label track with no recording of the same name beside it. Rename or remove it."
        for track in contents.lone_tracks
    ]

    def load(path: Path) -> tuple[Recording, list[tuple[Recording, str]]] | BoltearError:
        try:
            recording = open_recording(path, rate_hz=rate_hz, channel=channel, progress=progress)
            if check:
                recording.check()
            recording.shed()
            if len(_parts(path, folder)) == 1 and path not in contents.tracks:
                raise BoltearError(f"{path}: has no label. {_LAYOUT}")
            tracks = contents.tracks.get(path)
            return recording, labelled_regions(recording, tracks) if tracks else []
        except BoltearError as error:
            return error.with_traceback(None)

    filed, marked, empty = [], [], []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for done, loaded in enumerate(pool.map(load, contents.recordings)):
            progress.step("Reading recordings", done, len(contents.recordings))
            if isinstance(loaded, BoltearError):
                faults.append(str(loaded))
                continue
            recording, regions = loaded
            parts = _parts(recording.path, folder)
            marked += [(parts, region, label) for region, label in regions]
            if recording.path not in contents.tracks:
                filed.append(Example(recording, parts[0], _group(parts, 1)))
            elif not regions:
                empty.append((parts, recording, UNMARKED))
    refuse(faults)
    tracked = {parts[0] for parts, _, _ in marked + empty if len(parts) > 1}
    _refuse_missing_tracks(filed, tracked, {label for _, _, label in marked}, progress)

    labels = {example.label for example in filed} | {label for _, _, label in marked}
    regions_grouped, unmarked = (
        [
            Example(part, label, _group(parts, int(parts[0] in labels)), marked=True)
            for parts, part, label in own
        ]
        for own in (marked, empty)
    )
    _note_lookalikes(root, labels, progress)
    return Dataset(root, (*filed, *_in_stretches(regions_grouped, filed, progress)), tuple(unmarked))


def _refuse_missing_tracks(
    filed: list[Example], tracked: set[str], marks: set[str], progress: Progress
) -> None:
    """A folder with tracks is a site or a day. One that lost them must not become a harmless class.

    Folders without tracks are classes where a track uses their name, or where they outnumber the sites and
    are named unlike them.
    """
    known = set(map(folded, marks))
    sites = {name for name in tracked if folded(name) not in known}
    folders = {example.label for example in filed}
    unknown = {name for name in folders if sites and folded(name) not in known}
    site_words = set().union(*map(_words, sites))
    doubted = {name for name in unknown if len(folders - sites) <= len(sites) or _words(name) & site_words}
    refuse(
        [
            f"{e.recording.name}: has no label track, as the recordings in {listed(sorted(sites), 3)} do. "
            f"Export its labels as {e.recording.path.stem}.txt, or leave that file empty if there is "
            f"nothing to mark. If {e.label!r} is a class, move the recordings with tracks into a folder "
            "named for one of their labels."
            for e in filed
            if e.label in doubted
        ]
    )
    if unknown:
        progress.note(
            f"{listed(sorted(unknown))}: taken for classes, as their recordings have no label tracks."
        )


def _words(name: str) -> set[str]:
    """ "day1" is like "day2", and one date like another."""
    return set(re.findall(r"[^\W\d_]+", folded(name))) or {""}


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
