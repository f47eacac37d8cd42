"""Columns of numbers, from a table or an array file, made into evenly sampled channels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from boltear.errors import BoltearError, listed
from boltear.progress import Progress
from boltear.recordings import clock
from boltear.recordings.channels import distinct, name_and_unit, pick
from boltear.recordings.limits import check_shape
from boltear.recordings.source import Source

Place = Callable[[int], str]  # names a row in a message


@dataclass(frozen=True)
class Column:
    name: str  # "" if it has none
    values: np.ndarray  # NaN where one is missing
    unit: str = ""  # if it is not in the name
    is_time_of_day: bool = False  # in seconds


def source_of_columns(
    path: Path,
    columns: Sequence[Column],
    channel: str | None,
    progress: Progress,
    *,
    rate_hz: float | None = None,
    place: Place = lambda row: f"sample {row + 1:,}",
) -> Source:
    """Time columns give the rate, unless `rate_hz` does. Of the rest, keep the longest, or `channel`."""
    check_shape(path, max(len(column.values) for column in columns), len(columns))
    clocks, signals = _clocks_and_signals(path, columns)
    signals = _chosen(path, signals, channel, progress)
    rows = len(signals[0].values)
    time = min((c for c in clocks if len(c.values) == rows), key=_unfitness_as_clock, default=None)

    used = [*signals, time] if time else signals
    start, stop = _complete_span(path, used, place, progress)

    def place_in_span(row: int) -> str:
        return place(start + row)

    values = [_filled(path, replace(c, values=c.values[start:stop]), place_in_span, progress) for c in used]
    if time:
        times = values.pop()
        timing = clock.timing(path, times, _unit_s(time, times), place_in_span)
        rate_hz = rate_hz or timing.rate_hz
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


def _clocks_and_signals(path: Path, columns: Sequence[Column]) -> tuple[list[Column], list[Column]]:
    counts = [c.is_time_of_day or clock.is_clock(c.name, c.values) for c in columns]
    if all(counts):  # something must be the signal, even if it only rises
        counts = [c.is_time_of_day or clock.is_time_name(c.name) for c in columns]
    clocks = [column for column, is_clock in zip(columns, counts, strict=True) if is_clock]
    signals = [column for column, is_clock in zip(columns, counts, strict=True) if not is_clock]
    if not signals:
        raise BoltearError(f"{path}: holds times but no signal. Export it again with the sensor's columns.")
    names = distinct(column.name or str(number + 1) for number, column in enumerate(signals))
    return clocks, [replace(column, name=name) for column, name in zip(signals, names, strict=True)]


def _chosen(path: Path, signals: list[Column], channel: str | None, progress: Progress) -> list[Column]:
    if channel is not None:
        return [signals[pick(path, [column.name for column in signals], channel)]]
    rows = max(len(column.values) for column in signals)
    if shorter := [column.name for column in signals if len(column.values) < rows]:
        progress.note(f"{path}: left out the shorter {listed(shorter)}. --channel picks one.")
    return [column for column in signals if len(column.values) == rows]


def _unit_s(time: Column, times: np.ndarray) -> float | None:
    name = f"{time.name} ({time.unit})" if time.unit else time.name
    return 1.0 if time.is_time_of_day else clock.seconds_per_unit(name, times)


def _unfitness_as_clock(time: Column) -> tuple[bool, int, float, str]:
    """The best clock has a known unit, the fewest repeats, and the smallest and so most exact numbers."""
    times = np.asarray(time.values[np.isfinite(time.values)], float)
    if not len(times):
        return True, len(time.values), 0, time.name
    return _unit_s(time, times) is None, int((np.diff(times) <= 0).sum()), abs(times[-1]), time.name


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
