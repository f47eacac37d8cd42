"""Commands that make, score and apply models of any method."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import boltear
from boltear.boards import BoardName
from boltear.cli.options import (
    ChannelOption,
    DataArgument,
    FilesArgument,
    FormatOption,
    ModelArgument,
    RateOption,
)
from boltear.cli.rows import RowFormat, print_rows
from boltear.cli.terminal import TerminalProgress, exit_if_refused, say
from boltear.errors import BoltearError
from boltear.methods import MethodName, Recipe, TrainOptions
from boltear.report import Report

commands = typer.Typer()

MethodOption = Annotated[MethodName, Option(help="Listening, hammer taps, or vibration records.")]
ReportOption = Annotated[Path | None, Option("--report", metavar="FILE", help="Where to write the page.")]


@commands.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to leave its files.")] = Path("boltear-demo"),
    method: MethodOption = "sound",
    row_format: FormatOption = "table",
) -> None:
    """Try the whole path on synthetic data. It needs no recordings and no hardware."""
    with TerminalProgress() as progress:
        done = boltear.demo(out, method, progress=progress)
    print_rows(done.rows, list(done.rows[0]), row_format)
    say(f"{done.summary} The data is synthetic, so this says nothing about a real structure.")
    say(f"The recordings, the model and its report (model.html) are in {done.folder}.")


@commands.command()
def train(
    data: DataArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: MethodOption = "sound",
    target: Annotated[
        str | None,
        Option(metavar="LABEL", help="The class that raises an alarm; for taps, the loosest level."),
    ] = None,
    board: Annotated[BoardName, Option(help="Sound: the board that the model must fit.")] = "pico",
    recipe: Annotated[Recipe, Option(help="paper is the method as published.")] = "field",
    false_alarms_per_hour: Annotated[
        float | None, Option(min=0, help="Sound: accept this many, to miss fewer rattles.")
    ] = None,
    compare: Annotated[bool, Option("--compare", help="Also score other classifiers.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Sound: a Dask cluster.")] = None,
    candidates: Annotated[int | None, Option(min=1, help="Shapelet: how many to score.")] = None,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="Shapelet: search for this long.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="The same seed gives the same model.")] = 0,
    rate: RateOption = None,
    channel: ChannelOption = None,
    report: ReportOption = None,
    row_format: FormatOption = "table",
) -> None:
    """Train a model, score it on held-out groups, and write a report (MODEL.html)."""
    _check_writable(output, report)
    options = TrainOptions(
        recipe, seed, target, compare, board, false_alarms_per_hour, scheduler, candidates, time_budget
    )
    with TerminalProgress() as progress:
        model, findings = boltear.train(
            data, method, options, rate_hz=rate, channel=channel, progress=progress
        )
    model.save(output)
    say(f"Model: {output}")
    _show(findings, report or Path(f"{output}.html"), row_format)


@commands.command()
def evaluate(
    model: ModelArgument,
    data: DataArgument,
    rate: RateOption = None,
    channel: ChannelOption = None,
    report: ReportOption = None,
    row_format: FormatOption = "table",
) -> None:
    """Score a model on labelled recordings, and write a report (MODEL.evaluation.html)."""
    _check_writable(None, report)
    with TerminalProgress() as progress:
        findings = boltear.evaluate(model, data, rate_hz=rate, channel=channel, progress=progress)
    _show(findings, report or Path(f"{model}.evaluation.html"), row_format)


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


def _check_writable(model: Path | None, page: Path | None) -> None:
    """Before the slow work, catch the slips that would cost a recording or a model."""
    from boltear.model_file import is_model_file
    from boltear.recordings.formats import READER_OF_SUFFIX

    if page and (page == model or is_model_file(page)):
        raise BoltearError(f"{page}: is a model. Give --report another name, such as report.html.")
    for path in filter(None, (model, page)):
        if path.is_dir():
            raise BoltearError(f"{path}: is a folder. Give the name of a file to write.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise BoltearError(f"{path}: cannot write in {folder}. Choose another path.")
        if path.suffix.lower() in READER_OF_SUFFIX and path.is_file() and not is_model_file(path):
            raise BoltearError(f"{path}: may be a recording, so it is not replaced. Give another name.")


def _show(findings: Report, page: Path, row_format: RowFormat) -> None:
    say("\n".join(findings.verdict))
    rows = ({"score": name, "value": value} for name, value in findings.scores.items())
    print_rows(rows, ["score", "value"], row_format)
    findings.save(page)
    say(f"Report: {page}")
