"""Work out a table's dialect, header and kinds of column from its first lines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from boltear.errors import BoltearError, listed
from boltear.recordings import cells, stamps
from boltear.recordings.limits import check_shape
from boltear.recordings.options import ReadOptions
from boltear.recordings.serial_log import Dialect, dialect_of
from boltear.recordings.table_header import Head, Kind, Row, counts_columns, extent, no_numbers
from boltear.recordings.text import NO_SEPARATOR, is_blank, split, typical_lines

_ONE_DECIMAL = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_SURELY_DECIMAL = re.compile(r"-0,.*|.*,0\d.*")
_SENSOR_NAME = re.compile(r"(?i)sensor|device|channel|axis|node|source|type")
_FEWEST_SERIES_VALUES = 16


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    mark: cells.DecimalMark
    kinds: list[Kind]
    names: list[str]  # "" where there is none
    units: list[str]
    headers: list[list[str]]  # as written, to know them when they are repeated
    first_line: int  # of the data, counted from 0
    doubtful_lines: list[int]  # above it, with what may have been samples

    @property
    def fewest_cells(self) -> int:
        return extent([kind in ("number", "time") for kind in self.kinds])


def find_layout(path: Path, head: list[str], options: ReadOptions) -> Layout:
    """`head` starts below any rows that the user skips."""
    sample = typical_lines(head)
    if not sample:
        raise no_numbers(path)
    dialect = _dialect(path, head, sample, options)
    body = list(split(map(dialect.plain, sample), dialect.separator))
    width = Counter(map(len, body)).most_common(1)[0][0]
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    if options.time is None:
        _refuse_series_in_rows(path, columns, len(head))
    check_shape(path, 0, extent([not is_blank(column) for column in columns]) - 1)
    kinds = [_kind(path, place, column) for place, column in enumerate(columns)]
    if "number" not in kinds:
        raise no_numbers(path)

    lines = dialect.plain("".join(head)).split("\n")
    rows = list(split(lines, dialect.separator))
    if len(rows) != len(lines):  # a title has opened a quote
        rows = [next(split([line], dialect.separator), []) for line in lines]
    table = Head(path, lines, rows, kinds, dialect, options.skip_rows)
    headers = [] if dialect.names else table.header_lines()
    first_line = headers[-1] + 1 if headers else table.first_unnamed_line()
    names = list(dialect.names) or (table.names(headers[0]) if headers else [])
    if counts_columns(names):
        names = []
    if "text" in kinds and not names:
        raise BoltearError(
            f"{path}: column {kinds.index('text') + 1} of {table.place(first_line)} is text, and has no "
            "name. Add a row of column names, and separate the columns by commas, semicolons or tabs."
        )
    units = [unit.strip("()[]-") for unit in table.names(headers[1])] if headers[1:] else []
    count = max(extent([kind != "empty" for kind in kinds]), extent(names), 0 if names else width)
    mark = cells.MARKS.get(options.decimal) or cells.decimal_mark(c for row in rows[first_line:] for c in row)
    names, units = ((texts + [""] * count)[:count] for texts in (names, units))
    kinds += ["empty"] * count
    if options.time is None:
        _refuse_mixed_sensors(path, names, kinds, rows[first_line:])
    written = [rows[line] for line in headers]
    doubtful = [] if headers else table.doubtful_lines(first_line)
    return Layout(dialect, mark, kinds[:count], names, units, written, first_line, doubtful)


def _dialect(path: Path, head: list[str], sample: list[str], options: ReadOptions) -> Dialect:
    """12,5 is one number or two. A header, a sign or a leading zero tells which."""
    dialect = dialect_of(sample)
    words = [word for line in sample for word in line.split()]
    if dialect != Dialect(",") or options.decimal == "point" or not all(map(_ONE_DECIMAL.fullmatch, words)):
        return dialect
    if len(words) > len(sample):
        return Dialect(" ")
    lines = [line.strip() for line in head if line.strip()]
    numbers = [line for line in lines if _ONE_DECIMAL.fullmatch(line)]
    if options.decimal == "comma" or any(map(_SURELY_DECIMAL.fullmatch, numbers)):
        return Dialect(NO_SEPARATOR)
    if any(re.fullmatch(r"[-+]?\d+,-\d+", line) for line in lines):
        return dialect
    if first := lines.index(numbers[0]):
        return dialect if len(next(split([lines[first - 1]], ","))) > 1 else Dialect(NO_SEPARATOR)
    raise BoltearError(
        f"{path}: {lines[0]!r} on its first line could be one number with a decimal comma, or two columns. "
        "Give --decimal comma or --decimal point."
    )


def _kind(path: Path, place: int, column: Row) -> Kind:
    filled = [cell.strip() for cell in column if not cells.is_missing(cell)]
    tests: dict[Kind, Callable[[str], object]] = {
        "number": cells.is_number,
        "time": stamps.is_stamp,
        "date": re.compile(stamps.DATE).fullmatch,
    }
    for kind, test in tests.items():
        if 2 * sum(bool(test(cell)) for cell in filled) > len(filled):
            return kind
    if len(set(filled)) > 1 and 2 * sum(map(cells.has_unit, filled)) > len(filled):
        raise BoltearError(
            f"{path}: column {place + 1} has units in its cells, as in {filled[0]!r}. "
            "Move them to the header, and leave plain numbers."
        )
    return "text" if filled else "empty"


def _refuse_series_in_rows(path: Path, columns: Sequence[Row], lines: int) -> None:
    """Archives such as UCR's keep a whole recording in each row, with its label at one end."""
    if len(columns) <= _FEWEST_SERIES_VALUES:
        return
    whole = [all(cells.number(cell, ".") % 1 == 0 for cell in column) for column in columns]
    labelled = sum(whole) == 1 and any(
        whole[end] and 1 < len(set(columns[end])) <= len(columns[end]) / 2 for end in (0, -1)
    )
    if lines > 1 and (labelled or extent([not is_blank(column) for column in columns]) > lines):
        raise BoltearError(
            f"{path}: each row seems to be a whole series, of {len(columns):,} values. If its label comes "
            "first, give the file as DATA. If each column is a channel, give --time NAME or --time none."
        )


def _refuse_mixed_sensors(path: Path, names: Row, kinds: list[Kind], rows: list[list[str]]) -> None:
    """Rows from several sensors in turn would be read as one signal."""
    for place, name in enumerate(names):
        if kinds[place] == "text" and _SENSOR_NAME.search(name):
            sensors = [row[place] for row in rows if place < len(row)]
            if sum(map(str.__ne__, sensors, sensors[1:])) > 10 * len(set(sensors)):
                raise BoltearError(
                    f"{path}: its rows take turns between {listed(sorted(set(sensors)))} in column {name!r}. "
                    "Save a file for each, or read them as one signal with --time none."
                )
