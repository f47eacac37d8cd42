"""A text file or a workbook's sheet, as lines and cells."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from boltear.errors import BoltearError, listed
from boltear.recordings.limits import check_loadable
from boltear.recordings.source import reading

NO_SEPARATOR = "\x1f"
FEWEST_TABLE_ROWS = 8

_WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_WORKBOOK_SWELLING = 16  # a zipped cell takes that many times its bytes in memory
_SEPARATORS = ["\t", ";", ",", "|", " "]  # by preference: beside a tab or semicolon, a comma is decimal
_SAMPLE_LINES = 40


def open_text(path: Path, errors: str = "replace", sheet: str | None = None) -> TextIO:
    """UTF-8, the UTF-16 that a byte-order mark announces, or a workbook's sheet with tabs between cells."""
    with path.open("rb") as file:
        start = file.read(4)
    if start in _WORKBOOK_STARTS:
        return _sheet_as_text(path, sheet)
    return path.open(encoding=json.detect_encoding(start), errors=errors)


def first_lines(path: Path) -> list[str]:
    with open_text(path) as file:
        text = file.read(1 << 15)
        return text.rsplit("\n", 1)[0].split("\n") if file.read(1) else text.split("\n")


def split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def typical_lines(head: Sequence[str]) -> list[str]:
    """Lines of data: from below any title rows, and of the commonest shape."""
    lines = [line.rstrip("\n") for line in head if re.search(r"\d", line) and not line.startswith("#")]
    lines = lines[len(lines) // 2 :]
    lines = lines[:: len(lines) // _SAMPLE_LINES + 1]
    shapes = [(n.count("\t"), n.count(";")) if "\t" in n or ";" in n else n.count(",") for n in lines]
    common = Counter(shapes).most_common(1)
    return [line for line, shape in zip(lines, shapes, strict=True) if shape == common[0][0]]


def separator_of(lines: Sequence[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = _SEPARATORS
    # Quoted text is emptied and runs of spaces closed up, as either would throw off the sniffer's counts.
    lines = [re.sub(" +", " ", re.sub(r'"[^"]*"', "0", line)).strip(" ") for line in lines[:10]]
    try:
        return sniffer.sniff("\n".join(line[:1000] for line in lines), "".join(_SEPARATORS)).delimiter
    except csv.Error:
        return next((s for s in _SEPARATORS if all(s in line for line in lines)), NO_SEPARATOR)


def _sheet_as_text(path: Path, name: str | None) -> TextIO:
    from python_calamine import CalamineWorkbook

    check_loadable(path, _WORKBOOK_SWELLING)
    with reading(path, "a workbook", Exception), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        if name is not None and name not in book.sheet_names:
            raise BoltearError(
                f"{path}: has no sheet {name!r}. Give --sheet one of {listed(book.sheet_names)}."
            )
        names = [name] if name else book.sheet_names
        sheets = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in names
        }
    counts = {n: sum(any(type(c) in (int, float) for c in row) for row in rows) for n, rows in sheets.items()}
    tables = [n for n in names if counts[n] >= max(FEWEST_TABLE_ROWS, max(counts.values()) / 20)]
    if len(tables) > 1:
        raise BoltearError(f"{path}: has several tables. Give --sheet one of {listed(tables)}.")
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [str(cell).removesuffix(".0") for cell in row] for row in sheets[(tables or names)[0]]
    )
    text.seek(0)
    return text
