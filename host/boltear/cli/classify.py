"""The command that applies a model of any method."""

from collections import Counter
from typing import Any

import typer

import boltear
from boltear.cli.options import (
    ChannelOption,
    FilesArgument,
    FormatOption,
    ModelArgument,
    RateOption,
)
from boltear.cli.rows import print_rows
from boltear.cli.terminal import TerminalProgress, exit_if_refused

commands = typer.Typer()


@commands.command()
def classify(
    model: ModelArgument,
    files: FilesArgument,
    rate: RateOption = None,
    channel: ChannelOption = None,
    row_format: FormatOption = "table",
) -> None:
    """Give each recording a label. A refused file stays in the list as "not assessed"."""
    with TerminalProgress() as progress:
        results = list(boltear.classify(model, files, rate_hz=rate, channel=channel, progress=progress))
    rows = [
        {"file": r.file, "label": r.verdict.label, "confidence": r.verdict.confidence, **r.verdict.details}
        for r in results
    ]
    if row_format == "table":
        rows = [{**row, "taps": _tally(row["taps"])} if "taps" in row else row for row in rows]
    print_rows(rows, list(dict.fromkeys(key for row in rows for key in row)), row_format)
    exit_if_refused(result.error for result in results)


def _tally(taps: list[dict[str, Any]]) -> str:
    """A list of every tap would not fit on a line."""
    counts = Counter(tap["label"] for tap in taps)
    return ", ".join(f"{label}: {count}" for label, count in counts.most_common())
