"""The store's file: its format, and several programs at once."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from boltear import BoltearError, stored_events
from boltear.site.store import open_store, writing
from boltear.site.visit import visit
from scripted_node import ScriptedNode


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(statement)


def test_reading_never_makes_a_store(db):
    with pytest.raises(BoltearError, match="no store here"):
        stored_events(db)
    assert not db.exists()


@pytest.mark.parametrize(
    "make",
    [lambda path: execute(path, "CREATE TABLE recipes (name)"), lambda path: path.write_text("hello" * 99)],
)
def test_someone_elses_file_is_left_alone(node, call_on, db, make):
    make(db)
    before = db.read_bytes()
    with pytest.raises(BoltearError, match=r"site\.db: .*another --db"):
        call_on(node)
    assert db.read_bytes() == before


def test_a_newer_format_is_refused(node, call_on, db):
    call_on(node)
    execute(db, "PRAGMA user_version = 2")
    with pytest.raises(BoltearError, match=r"format 2.*Upgrade"):
        call_on(node)


def test_a_full_disk_loses_nothing(node, call_on, db):
    for _ in range(500):
        node.rattle(1)
    with pytest.raises(BoltearError, match="disk has room"), open_store(db, create=True) as store:
        store.execute(f"PRAGMA max_page_count = {store.execute('PRAGMA page_count').fetchone()[0] + 6}")
        visit(node, store)
    assert len(call_on(node).events) == 500


def test_a_reader_and_a_writer_do_not_wait_for_each_other(node, call_on, db):
    for _ in range(3):
        node.rattle(1)
    call_on(node)
    unfinished = stored_events(db)
    node.rattle(1)
    assert len(call_on(node).events) == 1
    assert len(list(unfinished)) == 3
    with open_store(db) as store, writing(store):
        assert len(list(stored_events(db))) == 4


def test_many_writers_can_make_one_store_at_once(call_on, db):
    nodes = [ScriptedNode(f"joint {number}", 1e9) for number in range(12)]
    for node in nodes:
        node.rattle(1)
    with ThreadPoolExecutor(len(nodes)) as pool:
        list(pool.map(call_on, nodes))
    assert sorted(event.node for event in stored_events(db)) == sorted(node.identity.name for node in nodes)
