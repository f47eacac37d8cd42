"""Columns of numbers, from a table or an array file, made into evenly sampled channels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from boltear.errors import BoltearError, listed
from boltear.progress import Progress
from boltear.recordings import clock
from boltear.recordings.channels import distinct, find, name_and_unit, pick
from boltear.recordings.limits import check_shape
from boltear.recordings.options import NO_TIME, Request
from boltear.recordings.source import Source

Place = Callable[[int], str]  # names a row in a message


@dataclass(frozen=True)
class Column:
    name: str  # "" if it has none
    values: np.ndarray  # NaN where one is missing
    unit: str = ""  # if it is not in the name
    in_seconds: bool = False  # known to be time
    rate_hz: float | None = None  # if the file states it
    place: int | None = None  # in the file, from 0, if columns before it were left out

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


def source_of_columns(
    path: Path, columns: Sequence[Column], asked: Request, *, place: Place = lambda row: f"sample {row + 1:,}"
) -> Source:
    """A time column gives the rate, unless the file states one. Of the rest, the longest are kept."""
    progress = asked.progress
    check_shape(path, max(len(column.values) for column in columns), len(columns) - 1)
    columns = [replace(c, place=number) if c.place is None else c for number, c in enumerate(columns)]
    clocks, signals, doubted = _clocks_and_signals(path, columns, asked)
    signals = _chosen(path, signals, asked.channel, progress)
    rows, rate_hz = len(signals[0].values), signals[0].rate_hz
    if asked.channel is None and (name := next((c.name for c in signals if c.place in doubted), None)):
        raise BoltearError(
            f"{path}: column {name!r} rises steadily, so it could be the time or a signal. "
            "Give --time the time column's name or number, or give --time none."
        )
    fitting = [c for c in clocks if len(c.values) == rows and (asked.options.time or "").lower() != NO_TIME]
    if len(fitting) > 1 and not asked.options.time:
        fitting.sort(key=_unfitness_as_clock)
    time = fitting[0] if fitting else None
    if time and time.place and not (time.name or time.in_seconds or asked.options.time):
        progress.note(
            f"{path}: took column {_heading(time)} for the time. If it is a signal, give --time none."
        )
    if unused := [_heading(column) for column in clocks if column is not time]:
        progress.note(f"{path}: left out {listed(unused)}, for counting time or rows.")

    used = [*signals, time] if time else signals
    start, stop = _complete_span(path, used, place, progress)

    def place_in_span(row: int) -> str:
        return place(start + row)

    values = [_filled(path, replace(c, values=c.values[start:stop]), place_in_span, progress) for c in used]
    if time:
        times = values.pop()
        stated_s = _stated_unit_s(time, asked.options.time_unit)
        timing = clock.timing(path, times, stated_s or clock.guessed_unit_s(time.title, times), place_in_span)
        rate_hz = rate_hz or (timing.rate_hz if stated_s or not asked.rate_hz else None)
        if timing.note:
            progress.note(f"{path}: {timing.note}.")
        if timing.positions is not None:
            even = np.arange(round(timing.positions[-1]) + 1)
            values = [np.interp(even, timing.positions, column) for column in values]
    return _Columns(path, rate_hz, signals, values)


class _Columns(Source):
    def __init__(
        self, path: Path, rate_hz: float | None, signals: Sequence[Column], values: list[np.ndarray]
    ) -> None:
        super().__init__(path, rate_hz, tuple(column.name for column in signals), len(values[0]), "measured")
        self.units = tuple(column.unit or name_and_unit(column.name)[1] for column in signals)
        self._values = values

    def check(self) -> None:
        """Every value was looked at when the file was opened."""

    def blocks(self, start: int, stop: int, dtype: DTypeLike) -> Iterator[np.ndarray]:
        for first in range(start, stop, self.block_samples):
            last = min(first + self.block_samples, stop)
            yield np.array([column[first:last] for column in self._values], dtype).T


def _clocks_and_signals(
    path: Path, columns: Sequence[Column], asked: Request
) -> tuple[list[Column], list[Column], list[int | None]]:
    """The clocks, with the user's first; the signals, named; and the places of those that could be either."""
    roles: dict[int | None, clock.Role] = {
        c.place: "time" if c.in_seconds else clock.role(c.title, c.values, is_first=not c.place)
        for c in columns
    }
    if wanted := asked.options.time:
        clocks = [] if wanted.lower() == NO_TIME else [_time_column(path, columns, wanted)]
    else:
        timed = [c for c in columns if roles[c.place] == "time"]
        clocks = timed or [c for c in columns if roles[c.place] == "axis" and not c.rate_hz][:1]
    settled = wanted or clocks or all(column.rate_hz for column in columns)
    doubted = [] if settled else [place for place, role in roles.items() if role == "rising"]
    taken = {column.place for column in clocks}
    for column in columns:
        role = roles[column.place]
        is_clock = role == "time" or (role == "counter" and not (wanted and len(columns) == 1))
        is_twin = role == "axis" and not column.name and any(_keeps_pace(column, c) for c in clocks)
        is_spoken_for = column.place in taken or column.rate_hz or column.name == asked.channel
        if (is_clock or is_twin) and not is_spoken_for:
            clocks.append(column)
    signals = [column for column in columns if not any(column is other for other in clocks)]
    if not signals:
        raise BoltearError(
            f"{path}: holds times but no signal. Export it again with the sensor's columns. "
            "If a column that only rises is the signal, give --time none."
        )
    names = distinct(column.name or str(number + 1) for number, column in enumerate(signals))
    return clocks, [replace(c, name=name) for c, name in zip(signals, names, strict=True)], doubted


def _time_column(path: Path, columns: Sequence[Column], wanted: str) -> Column:
    names = [column.name for column in columns]
    by_number = [
        column for column in columns if str((column.place or 0) + 1) == wanted and wanted not in names
    ]
    if by_number:
        return by_number[0]
    if (found := find(names, wanted)) is None:
        headings = listed(list(map(_heading, columns)))
        raise BoltearError(f"{path}: has no column {wanted!r}. Give --time one of {headings}, or none.")
    return columns[found]


def _keeps_pace(column: Column, time: Column) -> bool:
    """Whether it is the same time in seconds, milliseconds or the like."""
    spans = [float(np.fmax.reduce(c.values)) - float(np.fmin.reduce(c.values)) for c in (column, time)]
    if not all(0 < span < np.inf for span in spans):
        return False
    thousands = np.log10(spans[0] / spans[1]) / 3
    return bool(abs(thousands - round(thousands)) < 0.007)


def _chosen(path: Path, signals: list[Column], channel: str | None, progress: Progress) -> list[Column]:
    if channel is not None:
        return [signals[pick(path, [column.name for column in signals], channel)]]
    longest = max(signals, key=lambda column: len(column.values))
    chosen = {
        c.name: c for c in signals if (len(c.values), c.rate_hz) == (len(longest.values), longest.rate_hz)
    }
    if rest := [column.name for column in signals if column.name not in chosen]:
        progress.note(f"{path}: left out {listed(rest)}, of another length or rate. --channel picks one.")
    return list(chosen.values())


def _stated_unit_s(time: Column, by_user: str | None = None) -> float | None:
    return 1.0 if time.in_seconds else clock.stated_unit_s(by_user or time.title)


def _unfitness_as_clock(time: Column) -> tuple[bool, bool, int, float, str]:
    """The best clock has a known unit, the fewest repeats, and the smallest and so most exact numbers."""
    times = np.asarray(time.values[np.isfinite(time.values)], float)
    if not len(times):
        return True, True, len(time.values), 0, time.name
    unit_s = _stated_unit_s(time) or clock.guessed_unit_s(time.title, times)
    steps = np.diff(times)
    return (
        unit_s is None,
        not unit_s and (steps == 1).all(),
        int((steps <= 0).sum()),
        abs(times[-1]),
        time.name,
    )


def _heading(column: Column) -> str:
    return column.name or str((column.place or 0) + 1)


def _missing(values: np.ndarray) -> np.ndarray:
    """The rows without a finite value, found without a copy of a column that may be very long."""
    if values.dtype.kind != "f" or (np.isfinite(values.min()) and np.isfinite(values.max())):
        return np.empty(0, int)
    return np.flatnonzero(~np.isfinite(values))


def _complete_span(path: Path, columns: list[Column], place: Place, progress: Progress) -> tuple[int, int]:
    """Sensors start and stop a little apart, so incomplete rows at either end are left out."""
    rows = len(columns[0].values)
    missing = [_missing(column.values) for column in columns]
    incomplete = np.unique(np.concatenate(missing))
    count = len(incomplete)
    if count > max(clock.MOST_MISSING_SHARE * rows, 1) or count == rows:
        worst = max(range(len(columns)), key=lambda number: len(missing[number]))
        raise BoltearError(
            f"{path}: {_title(columns[worst])} has no number in {len(missing[worst]):,} of {rows:,} rows, "
            f"first at {place(int(missing[worst][0]))}. Fill or remove them, or pick a full --channel."
        )
    start = int((incomplete == np.arange(count)).sum())
    stop = rows - int((incomplete == np.arange(rows - count, rows)).sum())
    if start:
        progress.note(f"{path}: left out {start:,} incomplete row(s) before {place(start)}.")
    if stop < rows:
        progress.note(f"{path}: left out {rows - stop:,} incomplete row(s) from {place(stop)} on.")
    return start, stop


def _filled(path: Path, column: Column, place: Place, progress: Progress) -> np.ndarray:
    missing = _missing(column.values)
    if not len(missing):
        return column.values
    longest = max(np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1), key=len)
    if len(longest) > clock.MOST_MISSING_IN_A_ROW:
        raise BoltearError(
            f"{path}: {_title(column)} has no number from {place(int(longest[0]))} to "
            f"{place(int(longest[-1]))}. Split the file there, or pick another --channel."
        )
    values = np.array(column.values, float)
    beside = np.setdiff1d(np.concatenate([missing - 1, missing + 1]), missing)
    values[missing] = np.interp(missing, beside, values[beside])
    progress.note(
        f"{path}: interpolated {len(missing):,} missing value(s) of {_title(column)}, "
        f"first at {place(int(missing[0]))}."
    )
    return values


def _title(column: Column) -> str:
    return f"column {column.name!r}" if column.name else "the time column"
