"""Data sets that one table describes: a manifest of files, or a labelled series in each row."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from boltear.errors import BoltearError, listed, refuse
from boltear.recordings import cells
from boltear.recordings.in_memory import NamedArray
from boltear.recordings.label_track import Mark, folded
from boltear.recordings.limits import check_loadable
from boltear.recordings.source import reading
from boltear.recordings.text import first_lines, is_blank, open_text, separator_of, split

# By preference. ESC-50 has filename, category and fold; UrbanSound8K has slice_file_name, class and fold.
_NAMES = {
    "file": ("file", "filename", "slicefilename", "path", "filepath", "fname", "recording"),
    "label": ("label", "category", "class", "classname", "target"),
    "group": ("group", "fold"),
    "split": ("split", "subset", "set"),
    "start": ("start", "starts", "starttime", "starttimes", "onset"),
    "end": ("end", "ends", "endtime", "endtimes", "offset"),
}
_MOST_TITLE_ROWS = 10
_FEWEST_SERIES_VALUES = 16


@dataclass
class Entry:
    """A recording of a data set, and what is said about it."""

    file: Path | NamedArray
    label: str | None = None  # of the whole recording
    group: str = ""
    split: str = ""
    marks: list[Mark] = field(default_factory=list)
    tracks: list[Path] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # above it, in DATA


def is_manifest(path: Path) -> bool:
    return _header(path) is not None


def read_manifest(path: Path) -> list[Entry]:
    header = _header(path)
    assert header
    header_line, separator, places = header
    if ("start" in places) != ("end" in places):
        raise BoltearError(f"{path}: has a column for only one of start and end. Give both, or neither.")
    entries: dict[tuple[Path, str, str], Entry] = {}
    faults, by_name = [], cache(lambda: _files_by_name(path.parent))
    with reading(path, "UTF-8 text", UnicodeError), open_text(path, "strict") as file:
        rows = list(split(file, separator))
    for line, row in enumerate(rows[header_line + 1 :], header_line + 2):
        if is_blank(row) or row == rows[header_line] or row[0].startswith("#"):
            continue
        said = defaultdict(
            str, {key: row[place].strip() for key, place in places.items() if place < len(row)}
        )
        label, group = (unicodedata.normalize("NFC", said[key]) for key in ("label", "group"))
        try:
            if not is_blank(row[len(rows[header_line]) :]):
                raise BoltearError("has more cells than the header. Put quotes around a cell with a comma.")
            if not label or not said["file"]:
                raise BoltearError("needs a file and a label. Fill it in, or remove it.")
            found = path.parent / said["file"].replace("\\", "/")
            found = found if found.is_file() else _only(by_name().get(folded(found.name), []), said["file"])
            key = found, group, said["split"]
            entry = entries.setdefault(key, Entry(found, None, group or said["file"], said["split"]))
            if said["start"] or said["end"]:
                start_s, end_s = (cells.number(said[key], None) for key in ("start", "end"))
                if not 0 <= start_s <= end_s:
                    raise BoltearError("needs a start and a later end, in seconds. Correct it.")
                entry.marks.append(Mark(start_s, end_s, label, line, path))
            elif entry.label in (None, label):
                entry.label = label
            else:
                raise BoltearError(f"gives {said['file']} a second label. Keep one, or add start and end.")
        except cells.AmbiguousNumberError as error:
            faults.append(
                f"{path}: the comma in {error.cell} on line {line} is ambiguous. Use a decimal point."
            )
        except BoltearError as error:
            faults.append(f"{path}: line {line} {error}")
    refuse(faults)
    return list(entries.values())


def read_series(path: Path) -> list[Entry]:
    """The layout of the UCR archive: a label, then the samples. Empty if the file is not like that."""
    head = [line for line in first_lines(path) if line.strip()]
    separator = separator_of(head[:2]) if head else ","
    if not head or len(first := next(split(head[:1], separator))) <= _FEWEST_SERIES_VALUES:
        return []
    check_loadable(path)
    entries = []
    with open_text(path) as file:
        for line, row in enumerate(split(file, separator), 1):
            if is_blank(row) or (line == 1 and not cells.is_number(first[1])):
                continue
            values, number = cells.numbers(row[1:], "."), cells.number(row[0], ".")
            values = values[: 1 + np.flatnonzero(np.isfinite(values)).max(initial=-1)]  # NaN pads short ones
            name = f"{path} line {line}"
            label = f"{number:.15g}" if np.isfinite(number) else row[0].strip()
            entries.append(Entry(NamedArray(values, name), label, f"line {line}"))
    return entries if 2 * len({entry.label for entry in entries}) <= len(entries) else []


def _header(path: Path) -> tuple[int, str, dict[str, int]] | None:
    """Its line from 0, the separator, and the place of each column that matters."""
    for line, text in enumerate(first_lines(path)[:_MOST_TITLE_ROWS]):
        separator = max("\t;,", key=text.count)
        names = [re.sub(r"[\W_]", "", name).casefold() for name in next(split([text], separator), [])]
        places = {key: names.index(n) for key, own in _NAMES.items() for n in reversed(own) if n in names}
        if {"file", "label"} <= places.keys():
            if names[places["file"]] == "slicefilename":  # its times are those of the slice's source
                places = {key: place for key, place in places.items() if key not in ("start", "end")}
            return line, separator, places
    return None


def _files_by_name(folder: Path) -> dict[str, list[Path]]:
    """What lies below the manifest, or in a folder called audio beside its own."""
    files = defaultdict(list)
    beside = Path(folder.resolve().parent, "audio")
    for path in {path.resolve(): path for path in (*beside.rglob("*"), *folder.rglob("*"))}.values():
        for name in {path.name, path.stem} if path.is_file() else ():
            files[folded(name)].append(path)
    return files


def _only(paths: list[Path], name: str) -> Path:
    ending = "/" + folded(name.replace("\\", "/"))
    paths = [
        p for p in paths if any(f"/{folded(q.as_posix())}".endswith(ending) for q in (p, p.with_suffix("")))
    ]
    if len(paths) != 1:
        cause = f"could be any of {listed(sorted(map(str, paths)), 3)}" if paths else "is not there"
        raise BoltearError(f"names {name}, which {cause}. Give its path from the manifest's folder.")
    return paths[0]
