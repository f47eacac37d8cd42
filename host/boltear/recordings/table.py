"""Tables from loggers, phone apps and spreadsheets."""

import csv
import io
import re
from collections import deque
from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from boltear.errors import BoltearError, listed
from boltear.progress import Progress
from boltear.recordings import cells, stamps
from boltear.recordings.clock import MOST_MISSING_SHARE
from boltear.recordings.columns import Column, source_of_columns
from boltear.recordings.limits import check_loadable
from boltear.recordings.options import Request
from boltear.recordings.source import Source, reading
from boltear.recordings.table_header import is_comment
from boltear.recordings.table_layout import Layout, find_layout
from boltear.recordings.text import is_blank, open_text, split

_HEAD_LINES = 1000
_BLOCK_CHARACTERS = 1 << 20
_FEWEST_PANDAS_CHARACTERS = 1 << 17  # a small table is read before pandas would have loaded
_SUMMARY = r"(?i:(grand |sub)?totals?|sum|average|mean)\W*"


def read_table(path: Path, asked: Request) -> Source:
    check_loadable(path)
    skipped = asked.options.skip_rows or 0
    with (
        reading(path, "a table of text", csv.Error, UnicodeError),
        open_text(path, sheet=asked.options.sheet) as file,
    ):
        deque(islice(file, skipped), 0)
        head = list(islice(file, _HEAD_LINES))
        layout = find_layout(path, head, asked.options)
        body = _Body(path, layout, skipped + layout.first_line)
        start = "".join(head[layout.first_line :])
        while block := start + file.read(_BLOCK_CHARACTERS) + file.readline():
            start = ""
            body.read(block + file.read() if block.count('"') % 2 else block)  # quoted text may span lines
        lines, columns = body.finish(asked.progress)
        return source_of_columns(path, columns, asked, place=lambda row: f"line {lines[row]:,}")


class _Body:
    """The rows below the header, gathered in blocks so that only their values stay in memory."""

    def __init__(self, path: Path, layout: Layout, lines_before: int) -> None:
        self._path, self._layout, self._lines_before = path, layout, lines_before
        self._fewest_cells = layout.fewest_cells
        self._lines: list[np.ndarray] = []
        self._garbled = [lines_before - layout.first_line + line + 1 for line in layout.doubtful_lines]
        self._restarts: list[int] = []
        self._summaries: list[int] = []
        self._parts: dict[int, list[Any]] = {p: [] for p, kind in enumerate(layout.kinds) if kind != "text"}

    def read(self, block: str) -> None:
        block = self._layout.dialect.plain(block).removesuffix("\n")
        count = block.count("\n") + 1
        if len(block) < _FEWEST_PANDAS_CHARACTERS or not self._read_clean(block, count):
            self._read_by_row(block)
        self._lines_before += count

    def _read_clean(self, block: str, count: int) -> bool:
        """pandas is many times faster, on a block in which every line is a whole row."""
        import pandas

        layout, separator = self._layout, self._layout.dialect.separator
        if "\0" in block or (layout.mark, separator) == (",", ","):
            return False
        if layout.kinds[0] != "number" and re.search(rf'\n"?([#%/]|;[A-Za-z ]|{_SUMMARY}\W)', "\n" + block):
            return False
        try:
            frame = pandas.read_csv(
                io.BytesIO(block.encode()),
                sep=r"\s+" if separator == " " else separator,
                decimal=layout.mark or ".",
                header=None,
                dtype={
                    place: float if kind == "number" else object for place, kind in enumerate(layout.kinds)
                },
                na_filter=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except ValueError:
            return False
        columns = [column.to_numpy() for _, column in frame.items()]
        surplus = any((column != "").any() for column in columns[len(layout.kinds) :])
        if len(frame) != count or len(columns) < self._fewest_cells or surplus:
            return False
        self._add(columns, self._lines_before + 1 + np.arange(count, dtype=np.int32))
        return True

    def _read_by_row(self, block: str) -> None:
        texts = block.split("\n")
        reader: Any = split(texts, self._layout.dialect.separator, strict=True)
        rows, lines, done = [], [], 0
        try:
            for row in reader:
                if self._holds_values(row, texts[done], self._lines_before + done + 1):
                    rows.append(row)
                    lines.append(self._lines_before + done + 1)
                done = reader.line_num
        except csv.Error as error:
            raise BoltearError(
                f"{self._path}: line {self._lines_before + done + 1:,} cannot be split into cells ({error}). "
                "Correct or remove it."
            ) from error
        if rows:
            self._add(list(zip_longest(*rows, fillvalue="")), np.array(lines, np.int32))

    def _holds_values(self, row: list[str], text: str, line: int) -> bool:
        width = len(self._layout.kinds)
        fits = len(row) >= self._fewest_cells and (len(row) <= width or is_blank(row[width:]))
        if fits and row[0][:1] in "123456789-0" and row[0] and row not in self._layout.headers:
            return True
        if row in self._layout.headers:
            self._restarts.append(line)
        elif row and re.fullmatch(_SUMMARY, row[0]):
            self._summaries.append(line)
        elif not is_blank(row) and not is_comment(text, self._layout.dialect.separator):
            if fits:
                return True
            self._garbled.append(line)
        return False

    def _add(self, columns: Sequence[Any], lines: np.ndarray) -> None:
        self._lines.append(lines)
        for place, parts in self._parts.items():
            column = columns[place] if place < len(columns) else [""] * len(lines)
            if self._layout.kinds[place] in ("time", "date"):
                parts.extend(column)
            elif getattr(column, "dtype", None) == np.float64:
                parts.append(column)
            else:
                try:
                    parts.append(cells.numbers(column, self._layout.mark))
                except cells.AmbiguousNumberError as error:
                    line = next(line for line, cell in zip(lines, column, strict=True) if error.cell == cell)
                    raise BoltearError(
                        f"{self._path}: the comma in {error.cell} on line {line:,} could mark decimals or "
                        "thousands. Give --decimal comma or --decimal point."
                    ) from error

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
        if self._summaries:
            progress.note(f"{path}: left out the totals or means from line {self._summaries[0]:,}.")
        columns, unused = [], []
        dates = self._parts[layout.kinds.index("date")] if {"date", "time"} <= set(layout.kinds) else None
        for place, (kind, name, unit) in enumerate(
            zip(layout.kinds, layout.names, layout.units, strict=True)
        ):
            parts = self._parts.pop(place, [])
            if kind == "time":
                if dates and not re.search(stamps.DATE, parts[0]):
                    parts = [f"{date} {time}" for date, time in zip(dates, parts, strict=True)]
                values = stamps.seconds(parts)
            else:
                values = np.concatenate(parts) if kind in ("number", "empty") else np.empty(0)
            filled = len(lines) if kind in ("number", "time") else np.isfinite(values).sum()
            if filled > MOST_MISSING_SHARE * len(lines):
                if (
                    name and unit and not name.endswith((")", "]")) and not (unit.isalpha() and len(unit) > 3)
                ):  # a symbol, and not a word
                    name, unit = f"{name} ({unit})", ""
                columns.append(Column(name, values, unit.casefold(), kind == "time", place=place))
            elif (name or filled or kind != "empty") and parts is not dates:
                unused.append(name or f"column {place + 1}")
        if unused:
            progress.note(f"{path}: left out {listed(unused)}, for holding text or hardly any numbers.")
        return lines, columns
