"""Commands that act on nodes: emulate, flash and question them, and record through them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import boltear
from boltear.boards import BoardName, MicrophoneName
from boltear.cli.options import (
    SEVERAL_PORTS,
    ChannelOption,
    FormatOption,
    OnePortOption,
    RateOption,
    one_port,
)
from boltear.cli.read_options import TableOptions, with_table_options
from boltear.cli.rows import print_rows
from boltear.cli.terminal import FAULT_OR_GAP, TerminalProgress, exit_if_refused, say, stop_as_on_ctrl_c
from boltear.cli.watch_options import BaudOption, DbOption
from boltear.errors import BoltearError
from boltear.link.channel import DEFAULT_BAUD
from boltear.site.store import DEFAULT_STORE

if TYPE_CHECKING:
    from boltear.link import Identity, Status
    from boltear.link.record import Take
    from boltear.site.rollout import Rollout

commands = typer.Typer()

_METER_FLOOR_DBFS = -90
_METER_CELLS = 30


@commands.command()
@with_table_options
def emulate(
    sound: Annotated[
        Path | None,
        Option("--input", metavar="FILE", help="What its microphone hears: once, as soon as it has a model."),
    ] = None,
    state: Annotated[Path | None, Option(metavar="DIR", help="Keep its model and log here.")] = None,
    fast: Annotated[bool, Option("--fast", help="Play the input as fast as it can.")] = False,
    ports: Annotated[
        list[str] | None,
        Option("--port", metavar="PORT", help="Choose its port: a path, or socket://127.0.0.1:NUMBER."),
    ] = None,
    rate: RateOption = None,
    channel: ChannelOption = None,
    read_options: TableOptions = None,
) -> None:
    """Run a node on this computer, with no board. It prints its port, and runs until Ctrl-C."""
    stop_as_on_ctrl_c()
    with (
        TerminalProgress() as progress,
        boltear.Emulator(
            sound,
            state=state,
            fast=fast,
            port=one_port(ports),
            rate_hz=rate,
            channel=channel,
            read_options=read_options,
            progress=progress,
        ) as emulator,
        suppress(KeyboardInterrupt),
    ):
        print(emulator.port, flush=True)
        say(f"In another terminal, give commands --port {emulator.port}. Ctrl-C stops the node.")
        emulator.wait()


@commands.command()
def flash(
    model: Annotated[
        Path | None, Argument(metavar="MODEL", help="A sound model. A new node needs none to record.")
    ] = None,
    ports: Annotated[list[str] | None, Option("--port", metavar="PORT", help=SEVERAL_PORTS)] = None,
    everywhere: Annotated[
        bool, Option("--all", help="Every node that is attached, or that the store knows.")
    ] = False,
    rollback: Annotated[
        bool, Option("--rollback", help="Go back one model. On several nodes, undo the last rollout.")
    ] = False,
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="The node's name, such as 'T4/leg A' for a joint on tower T4."),
    ] = None,
    microphone: Annotated[MicrophoneName | None, Option(help="Default: the model's, or inmp441.")] = None,
    gain: Annotated[
        int | None,
        Option(metavar="DB", help="The microphone's, in steps of 6. Default: the model's, or the board's."),
    ] = None,
    pins: Annotated[str | None, Option(metavar="SCK,WS,SD", help="The microphone's GPIO numbers.")] = None,
    clips: Annotated[
        bool | None,
        Option(
            "--clips/--no-clips", help="Clips may hold speech. --no-clips keeps none, and erases the node's."
        ),
    ] = None,
    board: Annotated[BoardName | None, Option(help="Refuse any other kind of board.")] = None,
    overwrite_main: Annotated[
        bool, Option("--overwrite-main", help="Replace the board's own main.py, keeping a copy.")
    ] = False,
    allow_deaf: Annotated[
        bool, Option("--allow-deaf", help="Flash a model even if it heard too few rattles in training.")
    ] = False,
    db: DbOption = DEFAULT_STORE,
    baud: BaudOption = DEFAULT_BAUD,
) -> None:
    """Set up a node, or change its model or settings. What you leave out stays as it is, as does its log."""
    from boltear.link.flash import checked_model
    from boltear.site.rollout import roll_back, roll_out, undo_rollout

    given = {
        "name": name,
        "microphone": microphone,
        "gain_db": gain,
        "pins": None if pins is None else _pin_numbers(pins),
        "clips": clips,
        "board": board,
        "overwrite_main": overwrite_main or None,
    }
    options: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    chosen = [*dict.fromkeys(ports or ())]
    several = everywhere or len(chosen) > 1
    if everywhere and chosen:
        raise typer.BadParameter("it finds the ports itself. Give --all or --port.", param_hint="--all")
    if rollback and (model or options):
        raise typer.BadParameter(
            "it restores a model and its settings. Give it neither.", param_hint="--rollback"
        )
    if several and name is not None:
        raise typer.BadParameter(
            "each node needs its own. Name them one port at a time.", param_hint="--name"
        )
    if rollback and several:
        _follow_rollout(undo_rollout(chosen or None, db, baud=baud))
    elif rollback:
        with TerminalProgress() as progress:
            _say_flashed(roll_back(one_port(ports), db, baud=baud, progress=progress))
    elif everywhere:
        _follow_rollout(roll_out(model, None, db, allow_deaf=allow_deaf, baud=baud, **options))
    else:
        checked_model(model, allow_deaf)
        _flash_in_turn(model, chosen, options | {"allow_deaf": allow_deaf, "baud": baud})


@commands.command()
def status(
    ports: OnePortOption = None, baud: BaudOption = DEFAULT_BAUD, row_format: FormatOption = "table"
) -> None:
    """Show what a node is doing."""
    row = _status_row(boltear.status(one_port(ports), baud=baud))
    if row_format == "table":
        row["uptime"] = str(timedelta(seconds=round(row.pop("uptime_s"))))
        lines = ({"item": key, "value": value} for key, value in row.items() if value not in (None, ""))
        print_rows(lines, ["item", "value"], row_format)
    else:
        print_rows([row], list(row), row_format)


@commands.command()
def record(
    data: Annotated[Path, Argument(metavar="DATA", help="The folder to record into, as DATA/LABEL/FILE.")],
    label: Annotated[
        str, Option("--label", metavar="LABEL", help="What the sound is, such as rattle or wind.")
    ],
    group: Annotated[
        str | None, Option("--group", metavar="GROUP", help="The joint, site or day that it comes from.")
    ] = None,
    seconds: Annotated[float, Option(metavar="N", help="How long to record. Ctrl-C ends it sooner.")] = 30,
    ports: OnePortOption = None,
    baud: BaudOption = DEFAULT_BAUD,
    row_format: FormatOption = "table",
) -> None:
    """Record through a node's microphone, for `boltear train`. Exits with 3 on a gap or silence."""
    port = one_port(ports)
    stop_as_on_ctrl_c()
    with TerminalProgress() as progress, _level_meter(seconds) as meter:
        take = boltear.record(
            data, label, group=group, seconds=seconds, port=port, baud=baud, meter=meter, progress=progress
        )
    row = {
        "file": str(take.path),
        "seconds": take.seconds,
        "peak_dbfs": round(take.peak_dbfs, 1) if take.peak else None,
        "clipped_samples": take.clipped_samples,
        "lost_s": round(take.lost_s, 3),
    }
    print_rows([row], list(row), row_format)
    if take.gaps or take.is_silent:
        raise typer.Exit(FAULT_OR_GAP)


@commands.command()
def bench(
    ports: OnePortOption = None, baud: BaudOption = DEFAULT_BAUD, row_format: FormatOption = "table"
) -> None:
    """Show how much of a node's processor and memory its model takes."""
    result = boltear.bench(one_port(ports), baud=baud)
    row = {
        "board": result.board,
        **{f"{stage}_us": round(us, 1) for stage, us in result.stages_us.items()},
        "total_us": round(result.total_us, 1),
        "load_percent": round(100 * result.load, 1),
        "free_heap_bytes": result.free_bytes,
    }
    print_rows([row], list(row), row_format)


def _flash_in_turn(model: Path | None, ports: list[str], options: dict[str, Any]) -> None:
    """Unlike a rollout, this also sets up boards that are not yet nodes."""
    failures = []
    for port in ports or [""]:
        where = f"{port}: " if len(ports) > 1 else ""
        try:
            with TerminalProgress() as progress:
                node = boltear.flash(model, port or None, progress=progress, **options)
        except BoltearError as error:
            failures.append(where + str(error).removeprefix(where))
        else:
            _say_flashed(node, where)
    exit_if_refused(failures)


def _say_flashed(node: "Identity", where: str = "") -> None:
    if node.model:
        say(f"{where}Node {node.name} listens for {node.label}, with model {node.model}.")
    else:
        say(f"{where}Node {node.name} has no model yet. It is ready for `boltear record`.")


def _follow_rollout(rollout: "Rollout") -> None:
    told = set()
    finished = False
    with TerminalProgress() as progress:
        while not finished:
            finished, steps = rollout.wait(0.1), rollout.steps
            progress.step("Flashing the nodes", sum(step.is_over for step in steps), len(steps))
            for step in steps:
                if step.state in ("done", "skipped") and step not in told:
                    told.add(step)
                    say("\n".join([str(step), *(f"note: {step.name}: {note}" for note in step.notes)]))
    if all(step.optional for step in steps):
        raise BoltearError("No node answered. Set up a new board with `boltear flash --port PORT`.")
    say(f"Flashed {sum(step.state == 'done' for step in steps)} of {len(steps)}.")
    exit_if_refused(str(step) for step in steps if step.state == "failed")


def _pin_numbers(text: str) -> list[int]:
    numbers = [part.strip() for part in text.split(",")]
    if len(numbers) != 3 or not all(map(str.isdecimal, numbers)):
        raise BoltearError(f"--pins {text}: give three GPIO numbers as SCK,WS,SD, such as 16,17,18.")
    return list(map(int, numbers))


def _status_row(status: "Status") -> dict[str, Any]:
    node, summary = status.identity, status.summary
    return {
        "node": node.name,
        "id": node.id,
        "board": node.board,
        "runtime": node.runtime,
        "model": node.model,
        "target": node.label,
        "microphone": node.settings.get("microphone"),
        "gain_db": node.settings.get("gain_db"),
        "pins": ",".join(map(str, node.settings.get("pins", ()))) or None,
        "state": status.state,
        "faults": ", ".join(status.faults) or "none",
        "level_dbfs": status.level_dbfs,
        "sound": status.sound,
        "open_event_s": status.ongoing_s and round(status.ongoing_s, 1),
        "events_held": len(status.held["events"]),
        "events_unsaved": status.unsaved_events,
        "events_dropped": status.held["events"].start,
        "takes_clips": status.takes_clips,
        "clips_held": status.clips[0],
        "hour_listened_s": round(summary.listened_s, 1),
        "hour_gap_s": round(summary.gap_s, 1),
        "last_crash": status.last_crash,
        "refused_update": status.refusal,
        "free_heap_bytes": status.free_bytes,
        "boot": status.anchor.boot,
        "uptime_s": status.anchor.uptime_ms / 1000,
    }


@contextmanager
def _level_meter(seconds: float) -> Iterator[Callable[["Take"], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.live import Live

    def show(take: "Take") -> None:
        level = max(take.level_dbfs, _METER_FLOOR_DBFS)
        bar = "#" * round(_METER_CELLS * (1 - level / _METER_FLOOR_DBFS))
        clipped = "  [red]clipped" if take.clipped_samples else ""
        elapsed = f"{take.seconds:5.1f} of {seconds:g} s"
        live.update(f"{elapsed}  |[green]{bar:{_METER_CELLS}}[/]| {level:4.0f} dBFS{clipped}")

    with Live(console=Console(stderr=True), transient=True, refresh_per_second=10) as live:
        yield show
