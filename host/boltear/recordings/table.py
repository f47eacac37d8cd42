"""Tables from loggers, phone apps and spreadsheets."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from boltear.errors import BoltearError, listed
from boltear.progress import Progress
from boltear.recordings import cells
from boltear.recordings.clock import MOST_MISSING_SHARE
from boltear.recordings.columns import Column, source_of_columns
from boltear.recordings.limits import check_loadable
from boltear.recordings.source import Source, reading
from boltear.recordings.table_layout import HEAD_LINES, Layout, find_layout, is_blank, split

_BATCH_ROWS = 1024
_HALF_DAY_S = 43_200


def open_text(path: Path, errors: str = "replace") -> TextIO:
    """UTF-8, or the UTF-16 that a byte-order mark announces."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors=errors)


def read_table(path: Path, channel: str | None, progress: Progress) -> Source:
    check_loadable(path)
    with reading(path, "a table of text", csv.Error, UnicodeError), open_text(path) as file:
        head = list(islice(file, HEAD_LINES))
        layout = find_layout(path, head)
        body = _Body(path, layout)
        body.read(chain(head[layout.first_line :], file))
        lines, columns = body.finish(progress)
        return source_of_columns(path, columns, channel, progress, place=lambda row: f"line {lines[row]:,}")


class _Body:
    """The rows below the header, gathered in batches so that only their numbers stay in memory."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path = path
        self._layout = layout
        self._lines: list[np.ndarray] = []
        self._garbled: list[int] = []
        self._restarts: list[int] = []
        self._values: dict[int, list[np.ndarray]] = {
            place: [] for place, kind in enumerate(layout.kinds) if kind in ("number", "time of day")
        }

    def read(self, lines: Iterator[str]) -> None:
        line = self._layout.first_line
        if set(self._layout.kinds) != {"number"}:  # in one go, as quoted text may span lines
            self._read_by_cell(lines, line)
            return
        while batch := list(islice(lines, _BATCH_ROWS)):
            if not self._read_plain(batch, line):
                self._read_by_cell(batch, line)
            line += len(batch)

    def _read_plain(self, batch: list[str], lines_before: int) -> bool:
        """NumPy is several times faster, on lines that hold nothing but the table's numbers."""
        layout = self._layout
        if layout.mark == ",":
            if layout.separator == "," or "." in "".join(batch):
                return False
            batch = [line.replace(",", ".") for line in batch]
        if not batch[0].strip():  # NumPy warns of a batch of blank lines
            return False
        try:
            separator = None if layout.separator == " " else layout.separator
            values = np.loadtxt(batch, delimiter=separator, comments=None, ndmin=2)
        except ValueError:
            return False
        if values.shape != (len(batch), len(layout.kinds)):
            return False
        self._lines.append(lines_before + 1 + np.arange(len(batch), dtype=np.int32))
        for place, column in enumerate(values.T):
            self._values[place].append(column.copy())
        return True

    def _read_by_cell(self, lines: Iterable[str], lines_before: int) -> None:
        reader: Any = split(lines, self._layout.separator, strict=True)
        rows: list[list[str]] = []
        numbers: list[int] = []
        line = lines_before
        try:
            for row in reader:
                line = lines_before + reader.line_num
                if self._holds_values(row, line):
                    rows.append(row)
                    numbers.append(line)
                if len(rows) == _BATCH_ROWS:
                    self._add(rows, numbers)
                    rows, numbers = [], []
        except csv.Error as error:
            raise BoltearError(
                f"{self._path}: line {line + 1:,} cannot be split into cells ({error}). Correct or remove it."
            ) from error
        if rows:
            self._add(rows, numbers)

    def finish(self, progress: Progress) -> tuple[np.ndarray, list[Column]]:
        """The line number of each row, and the columns."""
        path, layout = self._path, self._layout
        if not self._lines:
            raise BoltearError(f"{path}: holds no samples. Record or export it again.")
        lines = np.concatenate(self._lines)
        if garbled := self._garbled:
            where = f"line {garbled[0]:,}" + (f" to line {garbled[-1]:,}" if len(garbled) > 1 else "")
            what = f"{len(garbled):,} line(s) without the table's {len(layout.kinds)} column(s), at {where}"
            if sum(lines[0] < line < lines[-1] for line in garbled) > MOST_MISSING_SHARE * len(lines):
                raise BoltearError(f"{path}: has {what}. Correct or remove them.")
            progress.note(f"{path}: skipped {what}.")
        if restarts := [line for line in self._restarts if line > lines[0]]:
            progress.note(f"{path}: the header comes again at line {restarts[0]:,}. Read as one recording.")
        if unused := [name for place, name in enumerate(layout.names) if name and place not in self._values]:
            progress.note(f"{path}: left out {listed(unused)}, for holding no numbers.")
        columns = []
        for place in list(self._values):
            values = np.concatenate(self._values.pop(place))
            is_time_of_day = layout.kinds[place] == "time of day"
            if is_time_of_day:  # past midnight, or past noon on a 12-hour clock
                known = np.isfinite(values)
                values[known] = np.unwrap(values[known], period=_HALF_DAY_S)
            columns.append(Column(layout.names[place], values, is_time_of_day=is_time_of_day))
        return lines, columns

    def _holds_values(self, row: list[str], line: int) -> bool:
        width = len(self._layout.kinds)
        if is_blank(row):
            return False
        if row == self._layout.header:
            self._restarts.append(line)
            return False
        if row[0].startswith("#") and not row[0].endswith(("!", "?", "N/A")):  # a comment, not #DIV/0!
            return False
        if len(row) > max(self._values) and is_blank(row[max(width, len(self._layout.names)) :]):
            return True
        self._garbled.append(line)
        return False

    def _add(self, rows: list[list[str]], lines: list[int]) -> None:
        self._lines.append(np.array(lines, np.int32))
        for place, column in enumerate(zip(*rows, strict=False)):
            if place not in self._values:
                continue
            if self._layout.kinds[place] == "time of day":
                self._values[place].append(np.array([cells.time_of_day_s(cell) for cell in column]))
                continue
            try:
                self._values[place].append(cells.numbers(column, self._layout.mark))
            except cells.AmbiguousNumberError as error:
                line = next(line for line, cell in zip(lines, column, strict=True) if str(error) in cell)
                raise BoltearError(
                    f"{self._path}: the comma in {error} on line {line:,} could mark decimals or thousands. "
                    "Export the table with decimal points and no thousands separators."
                ) from error
