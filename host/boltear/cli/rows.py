"""Print rows to stdout as a table, JSON lines or CSV."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from boltear.cli.terminal import printable
from boltear.report import cell_text

RowFormat = Literal["table", "jsonl", "csv"]


def print_rows(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], row_format: RowFormat) -> None:
    """JSON lines and CSV are streamed. JSON lines also carry any keys beyond `columns`."""
    if row_format == "jsonl":
        sys.stdout.writelines(f"{json.dumps(row)}\n" for row in rows)
    elif row_format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_csv_cell(row.get(column)) for column in columns] for row in rows)
    else:
        _print_table([[printable(cell_text(row.get(column))) for column in columns] for row in rows], columns)
    sys.stdout.flush()  # ahead of whatever stderr says about them


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        value = _flat(value)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value  # a spreadsheet would run it as a formula
    return value


def _flat(value: Any, separator: str = "; ") -> str:
    """As text that a spreadsheet's user can read and split. For the structure, there are JSON lines."""
    if isinstance(value, dict):
        return separator.join(f"{key}: {_flat(each, ', ')}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return separator.join(_flat(each, ", ") for each in value)
    return "" if value is None else str(value)


def _print_table(rows: list[list[str]], columns: Sequence[str]) -> None:
    from rich.cells import cell_len

    lines = [list(columns), *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
