import ast
from pathlib import Path

import pytest

import boltear_core
import boltear_edge
from boltear.sound.export.runtime import runtime_sources

# What standard firmware has on every supported board.
ON_A_BOARD = {"array", "binascii", "collections", "errno", "gc", "hashlib", "io", "json", "machine", "math"}
ON_A_BOARD |= {"micropython", "os", "select", "struct", "sys", "time", "boltear_core", "boltear_edge"}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." if node.level else node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("package", "forbidden"), [(boltear_core, {"boltear", "boltear_edge"}), (boltear_edge, {"boltear"})]
)
def test_a_package_imports_none_above_it(package, forbidden):
    paths = list(Path(package.__path__[0]).rglob("*.py"))
    assert len(paths) > 5
    for path in paths:
        assert not forbidden & set(imported(ast.walk(ast.parse(path.read_bytes())))), path


def test_the_runtime_always_imports_only_what_a_board_has():
    for name, source in runtime_sources().items():
        assert set(imported(ast.parse(source).body)) <= ON_A_BOARD, name
