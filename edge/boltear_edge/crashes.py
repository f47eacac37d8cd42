"""Keep the cause of a crash for the next boot, and for `boltear status`."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.storage import Storage

_FILE = "crash"


def describe(error: BaseException) -> str:
    """One line: the exception, and where it was raised."""
    if sys.implementation.name == "micropython":
        import io

        text = io.StringIO()
        sys.print_exception(error, text)  # type: ignore[attr-defined, unused-ignore]
        lines = text.getvalue().split("\n")
    else:
        import traceback

        lines = "".join(traceback.format_exception(error)).split("\n")
    places = [line.replace('"', "").replace("\\", "/") for line in lines if line.startswith("  File ")]
    place = " (" + places[-1].split("/")[-1].strip() + ")" if places else ""
    return (type(error).__name__ + ": " + str(error))[:120] + place


def keep(storage: "Storage", cause: str, early: bool) -> None:
    storage.write_json(_FILE, {"cause": cause, "early": early, "new": True})


def take(storage: "Storage") -> "dict[str, Any]":
    """The last crash, if any. It is "new" to the first boot that takes it."""
    crash = storage.read_json(_FILE)
    if crash.get("new"):
        storage.write_json(_FILE, {"cause": crash["cause"]})
    return crash
