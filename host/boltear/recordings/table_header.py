"""The lines above a table's samples, and which of them name its columns."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

from boltear.errors import BoltearError
from boltear.recordings import cells, stamps
from boltear.recordings.clock import is_time_name
from boltear.recordings.serial_log import Dialect
from boltear.recordings.text import NO_SEPARATOR, is_blank, split

Kind = Literal["number", "time", "date", "text", "empty"]
Row = Sequence[str]

_COMMENT_MARK = re.compile(r"^(?:[#%]+|//|;)[ \t]*((?i:headers?|columns?|fields?)[,:][ \t]*)?")
_SPACED_NAME = re.compile(r'"[^"]*"|\S+(?: +[(\[][^()\[\]]*[)\]])?')
_REMARKS = re.compile(r"(?i)(comment|note|remark|marker|event)s?")  # rows may leave these off their end
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[mnuµμk]?(s|secs?|seconds?|g|v|volts?|pa|m|n|hz)|\w+/\w+(\^?2|/s)?|°\w?|deg\w?|%|-"
    r"|counts?|lsb|db|[uµμ](t|e|ε|strain)|ts|rn|smp|avg"
)


def is_comment(line: str, separator: str) -> bool:
    is_cell = cells.is_missing(line.partition(separator)[0])
    return bool(_COMMENT_MARK.match(line)) and not is_cell


class Head:
    def __init__(
        self,
        path: Path,
        lines: list[str],
        rows: list[list[str]],
        kinds: list[Kind],
        dialect: Dialect,
        skipped: int | None,
    ) -> None:
        self._path, self._lines, self._rows, self._kinds = path, lines, rows, kinds
        self._separator, self._skipped = dialect.separator, skipped
        self._stamped = dialect.stamped
        self._needed = extent([kind in ("number", "time", "date") for kind in kinds])
        self._data: list[int] = []
        self._above: list[int] = []
        run = 0
        for line, row in enumerate(rows):
            if is_blank(row):
                continue
            is_data = not is_comment(lines[line], dialect.separator) and self._is_data(row)
            (self._data if is_data else self._above).append(line)
            run = run + 1 if is_data and not self._has_key(row) else 0
            if run == 3:  # fewer could be the recorder's settings
                break
        if not self._data:
            raise no_numbers(path)
        self._above = [line for line in self._above if line < self._data[-1]]

    def place(self, line: int) -> str:
        return f"line {(self._skipped or 0) + line + 1}"

    def names(self, line: int) -> list[str]:
        text = self._lines[line]
        heads_a_column = text[1:2] == self._separator.strip()  # as in "#,x,y"
        if is_comment(text, self._separator) and not heads_a_column:
            text = _COMMENT_MARK.sub("", text)
        if self._separator == " " and len(names := _SPACED_NAME.findall(text)) >= self._needed:
            return [name.strip('"') for name in names]
        return ["" if stamps.is_stamp(c) else c.strip() for c in next(split([text], self._separator), [])]

    def header_lines(self) -> list[int]:
        """The line of names, then any of units and the like."""
        first, rest = self._data[0], self._data[1:2]
        if rest and counts_columns(self._rows[first]) and not all(map(str.isdigit, self._rows[rest[0]])):
            return [first]
        worded = [line for line in self._above if self._is_worded(line)]
        if self._skipped is not None:  # the user has said where the names are
            worded = [n for n in worded if n == worded[0] or _are_units(self.names(n))] if worded else []
            worded = worded if worded and worded[0] == self._above[0] < first else []
        found = worded[-1:]
        for line in reversed(worded[:-1]):
            below, names = self.names(found[0]), self.names(line)
            repeats = len(set(below)) < len(below) and len(set(names)) == len(names) and all(below)
            if not (_are_units(below) or repeats) or not self._fits(line):
                break
            found.insert(0, line)
        if found and not self._fits(found[0]):
            names = self._loose_names(found[0])
            rows = (self._skipped or 0) + found[-1] + 1
            fix = f"Name every column, or pass over the line with --skip-rows {rows}."
            if self._needed == 1 and is_time_name(names[0]):
                fix = "It holds times but no signal. Export it again with the sensor's columns."
            elif self._separator == "," and extent(names) < self._needed:
                fix += " With decimal commas, separate the columns by semicolons."
            raise BoltearError(
                f"{self._path}: {self.place(found[0])} names {extent(names)} columns, "
                f"but the rows below have {self._needed}. {fix}"
            )
        return found

    def first_unnamed_line(self) -> int:
        first = self._data[0]
        if self._skipped is not None:
            return 0
        if self._has_key(self._rows[first]) or (self._above and self._above[-1] > first and first > 0):
            raise BoltearError(
                f"{self._path}: {self.place(first)} could hold samples or the recorder's settings. "
                "Give --skip-rows the number of lines above the samples."
            )
        return first

    def doubtful_lines(self, first: int) -> list[int]:
        """Without a header, a damaged first row looks like a title."""
        return [
            line
            for line in self._above
            if line < first
            and not is_comment(self._lines[line], self._separator)
            and (
                re.search(r"\d[.,]\d", self._lines[line])
                or any(map(cells.is_number, self._rows[line]))
                or cells.is_missing(self._rows[line][0])
            )
        ]

    def _is_data(self, row: Row) -> bool:
        numbers = [c for c, kind in zip(row, self._kinds, strict=False) if kind == "number"]
        filled = [cell for cell in numbers if not cells.is_missing(cell)]
        timed = all(kind != "time" or stamps.is_stamp(c) for c, kind in zip(row, self._kinds, strict=False))
        return len(row) >= self._needed and timed and bool(filled) and all(map(cells.is_number, filled))

    def _has_key(self, row: Row) -> bool:
        """As "Samples, 400, 400" has, above rows that leave their first cell empty."""
        return self._kinds[0] == "empty" and not cells.is_missing(row[0])

    def _is_worded(self, line: int) -> bool:
        """Whether it is meant to name columns. A title or a comment is not."""
        names = self.names(line)
        filled = [name for name in names if name]
        numbers = [name for name in filled if cells.is_number(name)]
        if all(map(cells.is_missing, filled)) or "\0" in self._lines[line]:
            return False
        if not self._stamped and any(map(stamps.is_stamp, self._rows[line])):
            return False
        if numbers:  # as in "time, 1, 2"
            return self._fits(line) and names[1:] in (_counted(0, len(numbers)), _counted(1, len(numbers)))
        spacing = min((below - above for above, below in pairwise(self._data)), default=1)
        is_title = all(map(is_blank, self._rows[line + 1 : line + 1 + spacing]))
        if self._needed == 1 and len(filled) == 1:
            return not is_title and not re.search(r"[:=`]|\d\.\d{3}", filled[0])
        if self._fits(line) or (_are_units(names) and len(names) >= self._needed):
            return True
        return len(filled) > 1 and not is_title and not is_comment(self._lines[line], self._separator)

    def _loose_names(self, line: int) -> list[str]:
        """Above one column of numbers, the header alone shows the separator."""
        names = self.names(line)
        if self._separator == NO_SEPARATOR and len(names) == 1:
            first, *others = re.split("[,;\t]", re.sub(r"[(\[].*?[)\]]", "", names[0]))
            return [first or names[0], *(other for other in others if not _are_units([other.strip()]))]
        return names

    def _fits(self, line: int) -> bool:
        names = self._loose_names(line)
        widest = (
            max(map(len, self._rows[line + 1 :]), default=0) if len(names) > len(self._kinds) else len(names)
        )
        return extent(names) >= self._needed and all(not n or _REMARKS.fullmatch(n) for n in names[widest:])


def extent(filled: Sequence[object]) -> int:
    """How many there are up to the last that holds something."""
    return max((place + 1 for place, item in enumerate(filled) if item), default=0)


def _are_units(names: Row) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(name)) for name in names) > sum(map(bool, names))


def _counted(first: int, count: int) -> list[str]:
    return [str(number) for number in range(first, first + count)]


def counts_columns(row: Row) -> bool:
    """The header that pandas gives to unnamed columns."""
    return len(row) > 1 and list(row) in (_counted(0, len(row)), ["", *_counted(0, len(row) - 1)])


def no_numbers(path: Path) -> BoltearError:
    return BoltearError(
        f"{path}: holds no signal: it has no column of numbers. Export it again as CSV, with a row for each "
        "sample and plain numbers in the cells, or pass over a long preamble with --skip-rows."
    )
