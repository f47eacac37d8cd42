"""Messages and progress on stderr, and how a command ends."""

import signal
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

import typer

from boltear.progress import Progress

if TYPE_CHECKING:
    import rich.progress

FAULT_OR_GAP = 3  # an exit status; 1 is a failure, and 2 a mistake in the arguments


def printable(text: str) -> str:
    """Spell out control characters, so that a label or file name cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def exit_if_refused(errors: Iterable[str | None]) -> None:
    """After the files that could be used, name those that could not, and fail."""
    if refusals := [f"error: {error}" for error in errors if error]:
        say("\n".join(refusals))
        raise typer.Exit(1)


def stop_as_on_ctrl_c() -> None:
    """SIGTERM is how a service is stopped, and a script's background job starts deaf to SIGINT."""
    for interruption in signal.SIGINT, signal.SIGTERM:
        signal.signal(interruption, signal.default_int_handler)


class TerminalProgress(Progress):
    """A bar on a terminal, and one line a stage elsewhere. Use it in a `with` block."""

    def __init__(self) -> None:
        self._stage: str | None = None
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_bar()

    def step(self, stage: str, done: int = 0, total: int | None = None) -> None:
        if stage != self._stage:
            self._end_bar()
            self._stage = stage
            say(stage)
        if total and sys.stderr.isatty():
            self._bar = self._bar or _start_bar()
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def note(self, message: str) -> None:
        say(f"note: {message}")

    def _end_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _start_bar() -> "rich.progress.Progress":
    import rich.console
    import rich.progress

    bar = rich.progress.Progress(
        console=rich.console.Console(stderr=True), transient=True, redirect_stdout=False
    )
    bar.add_task("")
    bar.start()
    return bar
