"""Open the SQLite file that holds the nodes' history, for any number of writers and readers at once."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import resources
from os import PathLike
from pathlib import Path

from boltear.errors import BoltearError

FORMAT = 1
DEFAULT_STORE = Path("boltear.db")
_APPLICATION_ID = int.from_bytes(b"Bolt")
_PATIENCE_S = 60  # for another writer

Store = sqlite3.Connection
StorePath = str | PathLike[str]


class StoreError(BoltearError):
    """The store cannot be read or written."""


@contextmanager
def open_store(path: StorePath, *, create: bool = False) -> Iterator[Store]:
    """A connection for one thread. SQLite's failures within the block become StoreError."""
    file = Path(path).absolute()
    try:
        if create:
            file.parent.mkdir(parents=True, exist_ok=True)
        elif not file.exists():
            raise StoreError(f"{path}: there is no store here. Give --db, or run `boltear pull` first.")
    except OSError as error:
        raise StoreError(f"{path}: cannot use its folder ({error.strerror}). Choose another --db.") from error
    try:
        with closing(sqlite3.connect(file, timeout=_PATIENCE_S, isolation_level=None)) as store:
            if create and _is_blank(store):
                _lay_out(store)
            _check_format(store, path)
            store.row_factory = sqlite3.Row
            yield store
    except sqlite3.DatabaseError as error:
        raise StoreError(f"{path}: cannot use the store ({error}). {_remedy(error)}") from error


@contextmanager
def writing(store: Store) -> Iterator[None]:
    """One transaction. It takes the write lock first, so that what it reads stays true."""
    store.execute("BEGIN IMMEDIATE")
    with store:
        yield


@contextmanager
def reading(store: Store) -> Iterator[None]:
    """Every query in the block sees the same moment."""
    store.execute("BEGIN")
    with store:
        yield


def gateway_id(store: Store) -> str:
    """Drawn at random when the store was made. It tells this gateway from others at a broker."""
    return store.execute("SELECT id FROM gateway").fetchone()[0]


def _is_blank(store: Store) -> bool:
    return not store.execute("SELECT 1 FROM sqlite_master").fetchone()


def _lay_out(store: Store) -> None:
    _enter_wal_mode(store)
    with writing(store):
        if _is_blank(store):  # another program may have been quicker
            # One by one, because executescript() would end the transaction.
            for statement in resources.files(__package__).joinpath("schema.sql").read_text().split(";\n"):
                store.execute(statement)
            store.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            store.execute(f"PRAGMA user_version = {FORMAT}")


def _enter_wal_mode(store: Store) -> None:
    """In it, readers and the writer never wait for each other. SQLite does not wait for this lock itself."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            store.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _check_format(store: Store, path: StorePath) -> None:
    if store.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StoreError(f"{path}: this is not a boltear store. It is unchanged. Choose another --db.")
    found = store.execute("PRAGMA user_version").fetchone()[0]
    if found != FORMAT:
        raise StoreError(
            f"{path}: the store has format {found}, and this boltear reads format {FORMAT}. "
            "Upgrade boltear, or choose another --db."
        )


def _remedy(error: sqlite3.DatabaseError) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return "Restore it, or choose another --db: a new store gets all that the nodes still hold."
    if code.startswith("SQLITE_BUSY"):
        return "Close the program that is changing it, and try again."
    return "Check that the file and its folder can be written, and that the disk has room."
