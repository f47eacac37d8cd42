"""Work through many recordings on all cores, in order, so that one bad file hides none of the others."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from boltear.errors import BoltearError
from boltear.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_FAULTS_NAMED = 12


def attempt_each(
    work: Callable[[Item], Result], items: Sequence[Item], abandoned: threading.Event | None = None
) -> Iterator[tuple[Item, Result | BoltearError]]:
    """Each item with its result, or with its refusal.

    `abandoned` is set once no more results are wanted. Long work can watch it, so that Ctrl-C need not wait.
    """

    def attempt(item: Item) -> tuple[Item, Result | BoltearError]:
        try:
            return item, work(item)
        except BoltearError as error:
            return item, error.with_traceback(None)  # its frames may hold a whole recording

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        try:
            yield from threads.map(attempt, items)
        finally:
            if abandoned:
                abandoned.set()


def require_each(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress, stage: str
) -> list[Result]:
    """Every item's result, or one error that names the refusals together."""
    results, faults = [], []
    progress.step(stage, 0, len(items))
    for done, (_, result) in enumerate(attempt_each(work, items), 1):
        progress.step(stage, done, len(items))
        if isinstance(result, BoltearError):
            faults.append(str(result))
        else:
            results.append(result)
    refuse(faults)
    return results


def refuse(faults: Sequence[str]) -> None:
    """Raise them as one error, if there are any. A long list is nearly always one fault, so it is cut."""
    if len(faults) == 1:
        raise BoltearError(faults[0])
    if faults:
        lines = [f"{len(faults):,} files cannot be used. Fix or remove them.", *faults[:_MOST_FAULTS_NAMED]]
        if len(faults) > _MOST_FAULTS_NAMED:
            lines.append(f"... and {len(faults) - _MOST_FAULTS_NAMED:,} more.")
        raise BoltearError("\n".join(lines))
