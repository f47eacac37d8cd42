"""Messages and progress on stderr, and how a command ends."""

import errno
import io
import os
import select
import signal
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

import typer

from boltear.errors import BoltearError
from boltear.progress import Progress

if TYPE_CHECKING:
    import rich.progress

FAULT_OR_GAP = 3  # an exit status; 1 is a failure, and 2 a mistake in the arguments
_READER_MS = 200  # for `head` to take its lines and leave
_WRITE_FAILURES = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF, errno.EINVAL


def printable(text: str) -> str:
    """Spell out control characters, so that a label or file name cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def printing() -> Iterator[None]:
    """Characters that stdout cannot encode are spelt out, and a failure to write is a clear error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            yield
        except SystemExit:  # which is how every command ends
            sys.stdout.flush()
            raise
        sys.stdout.flush()
    except OSError as error:
        if error.filename or error.errno not in _WRITE_FAILURES:  # not stdout's, or its reader has left
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would flush it again
        raise BoltearError(f"Cannot write the output ({error.strerror}). Send it elsewhere.") from error


def check_reader_stayed() -> None:
    """A pipe takes a short output whole, even if its reader then leaves without showing it all."""
    sys.stdout.flush()
    if sys.platform != "win32":
        pipes = [fd for fd in (1, 2) if stat.S_ISFIFO(os.fstat(fd).st_mode)]
        hang_ups = select.poll()
        for fd in pipes:
            hang_ups.register(fd, select.POLLHUP)
        if pipes and hang_ups.poll(_READER_MS):
            raise BrokenPipeError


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
