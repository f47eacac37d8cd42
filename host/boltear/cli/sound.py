"""Commands that take a sound model: detect and export."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

import boltear
from boltear.boards import BoardName
from boltear.cli.options import ChannelOption, FilesArgument, ModelArgument, RateOption
from boltear.cli.read_options import TableOptions, with_table_options
from boltear.cli.rows import print_rows
from boltear.cli.site import AlarmEvents, AlarmRearm, AlarmSeconds, AlarmWindow
from boltear.cli.terminal import TerminalProgress, exit_if_refused, printable, say
from boltear.errors import BoltearError
from boltear.findings.rule import DEFAULT_RULE, AlarmRule

commands = typer.Typer()

_EVENT_COLUMNS = ["file", "start_s", "end_s", "label", "confidence"]
_ALARM_COLUMNS = [*_EVENT_COLUMNS, "finding", "first_s", "events", "rattle_s", "level_dbfs", "faint"]


@commands.command()
@with_table_options
def detect(
    model: ModelArgument,
    files: FilesArgument,
    clips: Annotated[Path | None, Option(metavar="DIR", help="Save the sound around each event.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="DIR|FILE.png", help="Draw each file's events over its spectrogram.")
    ] = None,
    alarms: Annotated[
        bool, Option("--alarms", help="List the alarms that a node would raise, in place of the events.")
    ] = False,
    alarm_seconds: AlarmSeconds = DEFAULT_RULE.rattle_s,
    alarm_events: AlarmEvents = DEFAULT_RULE.events,
    alarm_window: AlarmWindow = DEFAULT_RULE.window_s,
    alarm_rearm: AlarmRearm = DEFAULT_RULE.rearm_s,
    rate: RateOption = None,
    channel: ChannelOption = None,
    read_options: TableOptions = None,
    row_format: Annotated[
        Literal["table", "jsonl", "csv", "audacity"],
        Option("--format", help="How to print the rows. audacity is a label track."),
    ] = "table",
) -> None:
    """Find the rattles in recordings. It lists exactly the events that a node would log."""
    from boltear.sound.detection import is_picture

    several = len(files) > 1 or files[0].is_dir()
    if several and plot and is_picture(plot):
        raise BoltearError(f"{plot}: a picture shows one recording. For several, give --plot a folder.")
    if several and row_format == "audacity":
        raise BoltearError(
            "A label track belongs to one recording. Give --format audacity one file at a time."
        )
    rule = AlarmRule(alarm_seconds, alarm_events, alarm_window, alarm_rearm)
    if rule != DEFAULT_RULE and not alarms:
        raise BoltearError("The --alarm-* options do not change the events. Add --alarms.")
    loaded = boltear.load_model(model, "sound")
    errors: list[str | None] = []

    def rows() -> Iterator[dict[str, Any]]:
        for found in boltear.detect(
            loaded,
            files,
            rate_hz=rate,
            channel=channel,
            read_options=read_options,
            progress=TerminalProgress(),
        ):
            errors.append(found.error)
            if clips:
                boltear.save_clips(found, clips)
            if plot and (picture := boltear.save_plot(found, plot)):
                say(f"Plot: {picture}")
            if alarms:
                for alarm in boltear.alarms_in(found, rule):
                    yield {"file": found.file, "label": found.label, **asdict(alarm)}
                continue
            for event in found.events:
                times = {"start_s": event.start_s, "end_s": event.end_s}
                yield {"file": found.file, **times, "label": found.label, "confidence": event.confidence}

    if row_format == "audacity":
        for row in rows():
            print(f"{row['start_s']:.6f}\t{row['end_s']:.6f}\t{printable(row['label'])}")
    else:
        print_rows(rows(), _ALARM_COLUMNS if alarms else _EVENT_COLUMNS, row_format)
    exit_if_refused(errors)


@commands.command()
def export(
    model: ModelArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    board: Annotated[BoardName | None, Option(help="By default, the board that it was trained for.")] = None,
) -> None:
    """Write a sound model as code for a board. `flash` does this for you."""
    done = boltear.export_model(model, output, board)
    say(
        f"The forest takes {done.forest_bytes / 1000:,.1f} KB of the {done.budget_bytes / 1000:,.0f} KB "
        f"that {done.board} has for it. Wrote {len(done.files)} files to {output}."
    )
