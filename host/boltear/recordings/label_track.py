"""Audacity label tracks and Raven selection tables: whose each is, and the regions that it marks."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from boltear.errors import BoltearError, listed
from boltear.recordings.cells import is_number, number
from boltear.recordings.recording import Recording
from boltear.recordings.source import reading
from boltear.recordings.text import is_blank, open_text

POINT_REACH_S = 0.5

_TIME = r"-?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_LABEL_LINE = re.compile(rf"({_TIME})\t({_TIME})(?:\t(.*))?")
_AS_AUDACITY_WRITES = re.compile(r"\d+[.,]\d{6}\t\d+[.,]\d{6}\t\d*")
_NUMBERS = re.compile(r"([-+\d.,eE\s]|nan|NaN)*")
_FREQUENCY_LINE = "\\\t"  # under a spectral label
_NAME_ENDINGS = re.compile(
    r"([ ._-]+(audacity|labels?|label[ _-]?track|table[ ._]?\d*|selections?|birdnet|raven)( ?\d+)?)+$"
)
_SUGGESTED_NAME = re.compile(r"(labels?|label track) ?\d*")
_RAVEN_TIMES = ("begin time (s)", "end time (s)")
_RAVEN_LABELS = ("annotation", "label", "class", "category", "species", "common name", "type", "tags")
_RAVEN_OWN = re.compile(r"view|(begin|end) .*")
_OVERHANG_S = 0.1  # players and encoders differ a little on where a recording ends


@dataclass(frozen=True)
class Mark:
    start_s: float
    end_s: float
    label: str
    line: int
    track: Path


def is_label_track(path: Path, head: Sequence[str], *, beside_its_recording: bool = False) -> bool:
    """Whether a .txt file that starts with these lines is a label track and not a table."""
    lines = [line.rstrip("\n") for line in head if line.strip()]
    first = _LABEL_LINE.fullmatch(lines[0]) if lines else None
    if path.suffix.lower() != ".txt" or not first:
        return _raven_header(lines) is not None
    if beside_its_recording or any(line.startswith(_FREQUENCY_LINE) for line in lines):
        return True
    found = [match for line in lines if (match := _LABEL_LINE.fullmatch(line))]
    return all(_seconds(match[1]) <= _seconds(match[2]) for match in found) and (
        any(not _NUMBERS.fullmatch(match[3] or "") for match in found)
        or all(map(_AS_AUDACITY_WRITES.fullmatch, lines))
    )


def owner_names(track: Path) -> set[str]:
    """What the track's recording may be called, with or without its extension."""
    return {folded(track.stem), _NAME_ENDINGS.sub("", folded(track.stem))}


def has_suggested_name(track: Path) -> bool:
    """Whether it is still called "Labels 1.txt" or the like, and so names no recording."""
    return bool(_SUGGESTED_NAME.fullmatch(folded(track.stem)))


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def read_marks(track: Path) -> list[Mark]:
    marks = []
    with reading(track, "UTF-8 text", UnicodeError, csv.Error), open_text(track, "strict") as file:
        lines = list(file)
        if (header := _raven_header(lines)) is not None:
            return _raven_marks(track, lines, header)
        for line, text in enumerate(lines, 1):
            if not text.strip() or text.startswith(_FREQUENCY_LINE):
                continue
            found = _LABEL_LINE.fullmatch(text.rstrip("\n"))
            if not found or _seconds(found[2]) < _seconds(found[1]):
                raise BoltearError(
                    f"{track}: line {line} is not a start, a later end and a label, separated by tabs. "
                    "Export the labels from Audacity again."
                )
            label = unicodedata.normalize("NFC", (found[3] or "").strip())
            if not label:
                raise BoltearError(f"{track}: the label on line {line} has no text. Name it, or remove it.")
            marks.append(Mark(_seconds(found[1]), _seconds(found[2]), label, line, track))
    return marks


def _raven_header(lines: Sequence[str]) -> int | None:
    wanted = ("selection", *_RAVEN_TIMES)
    return next(
        (n for n, line in enumerate(lines[:10]) if all(name in folded(line) for name in wanted)), None
    )


def _raven_marks(track: Path, lines: list[str], header: int) -> list[Mark]:
    """A selection has a row for each view, and the user names the column that holds its label."""
    names, *body = csv.reader(lines[header:], delimiter=max("\t;,", key=lines[header].count))
    names = [folded(name).strip() for name in names]
    rows = {
        n: dict(zip_longest(names, row, fillvalue=""))
        for n, row in enumerate(body, header + 2)
        if not is_blank(row)
    }
    if len({row.get("begin file") for row in rows.values()}) > 1:
        raise BoltearError(f"{track}: covers several recordings. Save a table for each, or write a manifest.")
    filled = [name for name in names if any(row[name].strip() for row in rows.values())]
    named = [name for name in _RAVEN_LABELS if name in filled]
    worded = [
        n for n in filled if not _RAVEN_OWN.fullmatch(n) and not any(is_number(r[n]) for r in rows.values())
    ]
    if rows and not named and len(worded) != 1:
        others = f", which could be any of {listed(worded)}" if worded else ""
        raise BoltearError(f"{track}: has no column for the label{others}. Call that column Annotation.")
    marks = []
    for line, row in rows.items():
        start_s, end_s = (number(row.get(name, "").replace(",", "."), ".") for name in _RAVEN_TIMES)
        label = unicodedata.normalize("NFC", row[(named or worded)[0]].strip())
        if not (start_s <= end_s and label):
            raise BoltearError(
                f"{track}: line {line} needs a start, a later end and a label. Correct or remove it."
            )
        if (shift_s := start_s - number(row.get("file offset (s)", "").replace(",", "."), ".")) > 0:
            start_s, end_s = start_s - shift_s, end_s - shift_s  # the file was one of a sequence
        marks.append(Mark(start_s, end_s, label, line, track))
    return marks


def labelled_regions(
    recording: Recording, tracks: Iterable[Path], others: Iterable[Mark] = ()
) -> list[tuple[Recording, str]]:
    """Each mark's part of the recording, and its label, in order of time."""
    marks = {}
    for mark in (*others, *(mark for track in tracks for mark in read_marks(track))):
        length_s = recording.samples / recording.known_rate_hz()
        if mark.end_s > length_s + _OVERHANG_S:
            raise BoltearError(
                f"{mark.track}: the label on line {mark.line} ends at {mark.end_s:g} s, but {recording.name} "
                f"lasts {length_s:g} s. Remove the label, or check that the two belong together."
            )
        marks[mark.start_s, mark.end_s, mark.label] = mark  # a track exported twice counts once
    ordered = [marks[key] for key in sorted(marks)]
    regions = []
    for place, mark in enumerate(ordered):
        start_s, end_s = mark.start_s, mark.end_s
        if start_s == end_s:
            start_s, end_s = _around(start_s, ordered[max(place - 1, 0) : place + 2])
        regions.append((recording.region(max(start_s, 0), min(end_s, length_s)), mark.label))
    return regions


def _around(point_s: float, neighbours: Iterable[Mark]) -> tuple[float, float]:
    """A point's region stops at the edge of the next region, or halfway to the next point."""
    start_s, end_s = point_s - POINT_REACH_S, point_s + POINT_REACH_S
    for other in neighbours:
        halfway_s = (point_s + other.start_s) / 2 if other.start_s == other.end_s else None
        if other.end_s < point_s:
            start_s = max(start_s, halfway_s or other.end_s)
        elif other.start_s > point_s:
            end_s = min(end_s, halfway_s or other.start_s)
    return start_s, end_s


def _seconds(text: str) -> float:
    return float(text.replace(",", "."))
