"""LabVIEW Measurement files."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from boltear.errors import BoltearError, listed
from boltear.recordings import stamps
from boltear.recordings.clock import MOST_MISSING_SHARE, rate_of_step
from boltear.recordings.columns import Column, source_of_columns
from boltear.recordings.limits import check_loadable
from boltear.recordings.options import Request
from boltear.recordings.source import Source, reading
from boltear.recordings.text import open_text

_X = "X_Value"
_LONGEST_PAUSE_S = 0.5  # a segment is stamped by the computer's clock, which is late by a varying time


def read_lvm(path: Path, asked: Request) -> Source:
    check_loadable(path)
    with reading(path, "a LabVIEW Measurement file", Exception), open_text(path) as file:
        text = re.sub(" +\n", "\n", file.read()).rstrip() + "\n"
        content = lvm_read.read_str(text)  # its `read` would load a pickle from beside the file
        segments = [content[number] for number in range(content["Segments"])]
        first, names = segments[0], segments[0]["Channel names"]
        places = [place for place, name in enumerate(names) if name not in (_X, "Comment", "")]
        if len(places) < first["Channels"] or any(other["Channel names"] != names for other in segments):
            raise BoltearError(
                f"{path}: its channels are not {listed([names[p] for p in places])} throughout. "
                "Save one measurement a file, with one time column."
            )
        rows = np.concatenate([segment["data"][:, : places[-1] + 1] for segment in segments])
    columns = []
    for place in (place for place in places if place < rows.shape[1]):
        own = place - (names[0] == _X)  # the header's rows start with a key, where the table has its times
        if (dimension := _stated(first, "X_Dimension", own) or "Time") != "Time":
            raise BoltearError(f"{path}: holds values against {dimension}. Export the signal against time.")
        values = rows[:, place]
        if len(filled := np.flatnonzero(np.isfinite(values))):
            step_s = _stated(first, "Delta_X", own)
            rate_hz = rate_of_step(step_s) if step_s != 1 else None  # 1 is for an array without times
            unit = str(_stated(first, "Y_Unit_Label", own) or "").casefold()
            ends_early = filled[-1] < (1 - MOST_MISSING_SHARE) * len(values)  # and not by a cut
            columns.append(
                Column(
                    names[place], values[: filled[-1] + 1] if ends_early else values, unit, rate_hz=rate_hz
                )
            )
    if not columns:
        raise BoltearError(f"{path}: holds no samples. Record or export it again.")
    times = rows[:, 0] if names[0] == _X and len({c.rate_hz for c in columns}) == 1 else np.empty(0)
    is_timed = np.isfinite(times).any() and (len(segments) == 1 or not (np.diff(times) < 0).any())
    if is_timed and (columns[0].rate_hz or (np.diff(times) != 1).any()):
        # Delta_X has six decimals, so the times tell a high rate more exactly.
        columns = [Column(_X, times, in_seconds=True), *(Column(c.name, c.values, c.unit) for c in columns)]
    elif len(segments) > 1:
        _check_joins(path, segments, columns[0].rate_hz, asked)
    return source_of_columns(path, columns, asked)


def _stated(segment: dict[str, Any], key: str, place: int) -> Any:
    return next(iter(segment.get(key, [])[place:]), None)


def _check_joins(path: Path, segments: list[dict[str, Any]], rate_hz: float | None, asked: Request) -> None:
    starts_s = stamps.seconds([f"{_stated(s, 'Date', 0)} {_stated(s, 'Time', 0)}" for s in segments])
    for number, (start_s, next_s) in enumerate(pairwise(starts_s)):
        if not rate_hz or asked.options.time:
            break
        if (pause_s := next_s - start_s - len(segments[number]["data"]) / rate_hz) > _LONGEST_PAUSE_S:
            raise BoltearError(
                f"{path}: has a gap of {pause_s:.6g} s before segment {number + 2}. "
                "Split the file there, or join its segments with --time none."
            )
    asked.progress.note(f"{path}: read its {len(segments):,} segments as one recording.")
