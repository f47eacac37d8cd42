"""Open the store, for any number of writers and readers at once, and bring it up to the present format."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path

from boltear.errors import BoltearError

# Step N takes a store from format N - 1 to format N. Never edit one that has been released: add the next.
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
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
    with _connect(path, create) as store:
        if create and _is_blank(store):
            _enter_wal_mode(store)
        else:
            _check_format(store, path)
        _migrate(store)
        yield store


@contextmanager
def read_store(path: StorePath) -> Iterator[Store]:
    """Every query in the block sees the same moment. The file keeps its format: a copy is migrated."""
    with _connect(path) as store, closing(_new_connection("")) as copy:  # "" is a temporary database
        if _check_format(store, path) < len(MIGRATIONS):
            store.backup(copy)
            _migrate(store := copy)
        store.execute("BEGIN")
        yield store


@contextmanager
def writing(store: Store) -> Iterator[None]:
    """One transaction. It takes the write lock first, so that what it reads stays true."""
    store.execute("BEGIN IMMEDIATE")
    with store:
        yield


@contextmanager
def _connect(path: StorePath, create: bool = False) -> Iterator[Store]:
    file = Path(path).absolute()
    try:
        if create:
            file.parent.mkdir(parents=True, exist_ok=True)
        elif not file.exists():
            raise StoreError(f"{path}: there is no store here. Give --db, or run `boltear pull` first.")
    except OSError as error:
        raise StoreError(f"{path}: cannot use its folder ({error.strerror}). Choose another --db.") from error
    try:
        with closing(_new_connection(file)) as store:
            yield store
    except sqlite3.DatabaseError as error:
        raise StoreError(f"{path}: cannot use the store ({error}). {_remedy(error)}") from error


def _new_connection(file: StorePath) -> Store:
    store = sqlite3.connect(file, timeout=_PATIENCE_S, isolation_level=None)
    store.row_factory = sqlite3.Row
    return store


def _pragma(store: Store, name: str) -> int:
    return store.execute(f"PRAGMA {name}").fetchone()[0]


def _is_blank(store: Store) -> bool:
    return not store.execute("SELECT 1 FROM sqlite_master").fetchone()


def _migrate(store: Store) -> None:
    """A step and its format number are one transaction, so one that fails leaves the format before it."""
    for done in range(_pragma(store, "user_version"), len(MIGRATIONS)):
        with writing(store):
            if _pragma(store, "user_version") == done:  # another program may have been quicker
                # One by one, because executescript() would end the transaction.
                for statement in MIGRATIONS[done].read_text(encoding="utf-8").split(";\n"):
                    store.execute(statement)
                store.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                store.execute(f"PRAGMA user_version = {done + 1}")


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


def _check_format(store: Store, path: StorePath) -> int:
    if _pragma(store, "application_id") != _APPLICATION_ID:
        raise StoreError(f"{path}: this is not a boltear store. It is unchanged. Choose another --db.")
    if not 1 <= (found := _pragma(store, "user_version")) <= len(MIGRATIONS):
        raise StoreError(
            f"{path}: the store has format {found}, and this boltear reads up to format {len(MIGRATIONS)}. "
            "Upgrade boltear, or choose another --db."
        )
    return found


def _remedy(error: sqlite3.DatabaseError) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return "Restore it, or choose another --db: a new store gets all that the nodes still hold."
    if code.startswith("SQLITE_BUSY"):
        return "Close the program that is changing it, and try again."
    return "Check that the file and its folder can be written, and that the disk has room."
