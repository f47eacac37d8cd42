"""Work out a table's dialect, header and kinds of column from its first lines."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from boltear.errors import BoltearError
from boltear.recordings import cells
from boltear.recordings.limits import check_shape

HEAD_LINES = 1000

Kind = Literal["number", "time of day", "text", "empty"]

_SEPARATORS = ["\t", ";", ",", "|", " "]  # by preference: beside a tab or semicolon, a comma is decimal
_NO_SEPARATOR = "\x1f"
_SAMPLE_LINES = 40
_HAS_DIGIT = re.compile(r"\d").search
_COMMENT_START = re.compile("^# +")
_ONE_DECIMAL = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_SURELY_DECIMAL = re.compile(r"-0,.*|.*,0\d.*")
_UNIT = re.compile(r"[(\[].*[)\]]|[mnuµμ]?s|sec|m?g|m?v|volts?|k?pa|m?m(/s(\^?2|²|/s)?)?|(deg|rad)/s|°c|n|-|")


@dataclass(frozen=True)
class Layout:
    separator: str
    mark: cells.DecimalMark
    kinds: tuple[Kind, ...]  # of each column, up to the last that holds something
    names: tuple[str, ...]  # "" where there is none
    header: list[str]  # as written, to know it when it is repeated
    first_line: int  # of the data, counted from 0


def split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def find_layout(path: Path, head: Sequence[str]) -> Layout:
    sample = _sample(head)
    if not sample:
        raise _no_numbers(path)
    check_shape(path, 0, max(sample[0].count(separator) for separator in "\t;|") or sample[0].count(",") // 2)
    separator = _separator(sample)
    if separator == "," and _is_one_column_with_decimal_commas(path, head, sample):
        separator = _NO_SEPARATOR
    # NumPy writes its header as "# x y".
    rows = [next(split([_COMMENT_START.sub("#", line)], separator), []) for line in head]
    body = list(split(sample, separator))
    width = Counter(map(len, body)).most_common(1)[0][0]
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    for place, column in enumerate(columns):
        if len(set(column)) > 1 and 2 * sum(map(cells.has_unit, column)) > len(column):
            raise BoltearError(
                f"{path}: column {place + 1} has units in its cells, as in {column[0]!r}. "
                "Move them to the header, and leave plain numbers."
            )
    kinds = list(map(_kind, columns))
    kinds = [_kind_at(rows, place, width) if kind == "empty" else kind for place, kind in enumerate(kinds)]
    while kinds and kinds[-1] == "empty":
        kinds.pop()
    if "number" not in kinds:
        raise _no_numbers(path)
    check_shape(path, 0, kinds.count("number") - 1)

    header_line, first_line = _header_and_first_line(path, rows, kinds)
    names = [""] * len(kinds) if header_line is None else _names(rows, header_line, kinds)
    if header_line is None and "text" in kinds:
        raise BoltearError(
            f"{path}: column {kinds.index('text') + 1} of line {first_line + 1} is text, and has no name. "
            "Add a row of column names, and separate the columns by commas, semicolons or tabs."
        )
    mark = cells.decimal_mark(cell for row in rows[first_line:] for cell in row)
    header = [] if header_line is None else rows[header_line]
    return Layout(separator, mark, tuple(kinds), tuple(names), header, first_line)


def _no_numbers(path: Path) -> BoltearError:
    return BoltearError(
        f"{path}: holds no signal: it has no column of numbers. "
        "Export it again as CSV, with a row for each sample and plain numbers in the cells."
    )


def _sample(head: Sequence[str]) -> list[str]:
    """Lines of data: from below any title rows, and of the commonest shape."""
    lines = [line.rstrip("\n") for line in head if _HAS_DIGIT(line) and not line.startswith("#")]
    lines = lines[len(lines) // 2 :]
    lines = lines[:: len(lines) // _SAMPLE_LINES + 1]
    shapes = [
        (line.count("\t"), line.count(";")) if {*line} & {*"\t;"} else line.count(",") for line in lines
    ]
    common = Counter(shapes).most_common(1)
    return [line for line, shape in zip(lines, shapes, strict=True) if shape == common[0][0]]


def _separator(sample: Sequence[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = _SEPARATORS
    # Quoted text is emptied and runs of spaces closed up, as either would throw off the sniffer's counts.
    lines = [re.sub(" +", " ", re.sub(r'"[^"]*"', "0", line)).strip(" ") for line in sample[:10]]
    try:
        return sniffer.sniff("\n".join(lines), "".join(_SEPARATORS)).delimiter
    except csv.Error:
        return _NO_SEPARATOR


def _is_one_column_with_decimal_commas(path: Path, head: Sequence[str], sample: Sequence[str]) -> bool:
    """12,5 is one number or two. A header, a sign or a leading zero tells which."""
    lines = [line.strip() for line in head if line.strip()]
    first = next((place for place, line in enumerate(lines) if _ONE_DECIMAL.fullmatch(line)), 0)
    if not all(_ONE_DECIMAL.fullmatch(line.strip()) for line in sample) or any(
        re.fullmatch(r"[-+]?\d+,-\d+", line) for line in lines[first:]
    ):
        return False
    if any(_ONE_DECIMAL.fullmatch(line) and _SURELY_DECIMAL.fullmatch(line) for line in lines):
        return True
    if first:
        return len(next(split([lines[first - 1]], ","))) == 1
    raise BoltearError(
        f"{path}: {lines[0]!r} on its first line could be one number with a decimal comma, or two columns. "
        "Add a first row that names the column or columns."
    )


def _kind(column: Sequence[str]) -> Kind:
    filled = [cell for cell in column if not cells.is_missing(cell)]
    if not filled:
        return "empty"
    if 2 * sum(map(cells.is_number, filled)) > len(filled):
        return "number"
    times = sum(math.isfinite(cells.time_of_day_s(cell)) for cell in filled)
    return "time of day" if 2 * times > len(filled) else "text"


def _kind_at(rows: Sequence[list[str]], place: int, width: int) -> Kind:
    """A column that the sample found empty may have numbers elsewhere. Those must not vanish unseen."""
    found = sum(cells.is_number(row[place]) for row in rows if len(row) == width and row[place])
    return "number" if found > 2 else "empty"


def _header_and_first_line(
    path: Path, rows: Sequence[list[str]], kinds: list[Kind]
) -> tuple[int | None, int]:
    data: list[int] = []
    above: list[int] = []
    run = 0
    for line, row in enumerate(rows):
        if is_blank(row):
            continue
        is_data = _is_data(row, kinds)
        (data if is_data else above).append(line)
        run = run + 1 if is_data else 0
        if run == 3:  # fewer could be the recorder's settings
            break
    above = [line for line in above if data and line < data[-1]]
    if not data:
        raise _no_numbers(path)
    headers = [line for line in above if _is_header(rows[line], kinds)]
    if headers and not (len(kinds) == 1 and _is_title(rows, headers[-1])):
        return headers[-1], headers[-1] + 1
    if len(data) > 1 and _counts_columns(rows[data[0]]) and not all(map(str.isdigit, rows[data[1]])):
        return data[0], data[0] + 1
    last = rows[above[-1]] if above else []
    if len(names := [cell for cell in last if cell.strip()]) > 1 and not any(map(cells.is_number, names)):
        raise BoltearError(
            f"{path}: line {above[-1] + 1} names {len(names)} columns, but the rows below have {len(kinds)}. "
            "Name every column. With decimal commas, separate the columns by semicolons."
        )
    return None, data[0]


def _is_data(row: Sequence[str], kinds: Sequence[Kind]) -> bool:
    if len(row) < len(kinds) or not is_blank(row[len(kinds) :]) or row[0].startswith("#"):
        return False
    filled = [c for c, kind in zip(row, kinds, strict=False) if kind == "number" and not cells.is_missing(c)]
    return bool(filled) and all(map(cells.is_number, filled))


def _is_header(row: Sequence[str], kinds: Sequence[Kind]) -> bool:
    numbers = [cell.strip() for cell in row if cells.is_number(cell)]  # as in "time, 1, 2"
    if len(row) < len(kinds) or numbers not in (_counted(0, len(numbers)), _counted(1, len(numbers))):
        return False
    names = [cell.strip() for cell, kind in zip(row, kinds, strict=False) if kind != "empty"]
    # Only the first may be blank, as an index's is. A spreadsheet pads a title row with blanks.
    named = all(names[1:]) or all(_UNIT.fullmatch(name.lower()) for name in names)
    return named and not all(map(cells.is_missing, names)) and "\0" not in "".join(names)


def _is_title(rows: Sequence[list[str]], line: int) -> bool:
    """Above a single column, a title has the shape of a header."""
    return is_blank(rows[line + 1]) or bool(re.search("[:=`]", rows[line][0]))


def _counted(first: int, count: int) -> list[str]:
    return [str(number) for number in range(first, first + count)]


def _counts_columns(row: Sequence[str]) -> bool:
    """The header that pandas gives to unnamed columns."""
    names = list(row[1:] if not row[0] else row)
    return len(row) > 1 and names == _counted(0, len(names))


def _names(rows: Sequence[list[str]], line: int, kinds: Sequence[Kind]) -> list[str]:
    names = [cell.strip() for cell in rows[line]]
    names[0] = names[0].removeprefix("#").strip()
    if _counts_columns(names):
        return [""] * len(names)
    above = [cell.strip() for cell in rows[line - 1]] if line else []
    if above != names and _is_header(above, kinds) and all(_UNIT.fullmatch(name.lower()) for name in names):
        units = [unit.strip("()[]-") for unit in names] + [""] * len(above)
        return [f"{name} ({unit})" if unit else name for name, unit in zip(above, units, strict=False)]
    return names
