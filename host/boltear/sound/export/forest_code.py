"""A forest as pure integer code, through m2cgen."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from m2cgen import ast
from m2cgen.assemblers.tree import TreeModelAssembler
from m2cgen.interpreters.interpreter import BaseInterpreter

from boltear.learning.forest import LEAF, Forest

_DEEPEST_NESTING = 40  # CPython refuses 100 levels of indentation


def forest_source(forest: Forest, classes: int, *, viper: bool) -> str:
    """The function `vote(x, votes)`. It imports nothing, and fills `votes` by class."""
    body = [f"votes[{label}] = 0" for label in range(classes)]
    for start, end in zip(forest.roots, [*forest.roots[1:], len(forest.feature)], strict=True):
        body += _VoteInterpreter().interpret(_assemble(forest, start, end))
        body.append("votes[label] = votes[label] + 1")  # in viper, += is twice as long
    head = ["@micropython.viper", "def vote(x: ptr32, votes: ptr32):"] if viper else ["def vote(x, votes):"]
    return "\n".join([*head, *_indented(body), ""])


def _assemble(forest: Forest, start: int, end: int) -> ast.Expr:
    """m2cgen's assembler reads scikit-learn's layout. A leaf's one value is the class that it votes for."""
    feature, branch = forest.feature[start:end], forest.branch[start:end]
    tree = SimpleNamespace(
        children_left=np.where(feature == LEAF, LEAF, np.arange(len(feature)) + 1),
        children_right=branch - start,
        feature=feature,
        threshold=forest.threshold[start:end],
        value=branch.reshape(-1, 1, 1),
    )
    return TreeModelAssembler(SimpleNamespace(tree_=tree)).assemble()


class _VoteInterpreter(BaseInterpreter):
    """Comparisons that leave a tree's vote in `label`. m2cgen's own Python builds lists of floats instead.

    On a Pico a jump takes 8 bytes and an assignment 4, so a leaf is assigned before its test, as a default,
    rather than behind an `else`. `held` is the class that `label` already holds.
    """

    def interpret_if_expr(
        self, expr: ast.IfExpr, held: int | None = None, depth: int = 0, **_: Any
    ) -> list[str]:
        value, threshold = f"x[{expr.test.left.index}]", int(expr.test.right.value)
        sides = [(f"{value} <= {threshold}", expr.body), (f"{value} > {threshold}", expr.orelse)]
        # The side that can be the default comes first: a leaf, and best of all one that is already held.
        sides.sort(key=lambda side: (_leaf(side[1]) is None, _leaf(side[1]) != held))
        (first_test, first), (second_test, second) = sides

        if {_leaf(first), _leaf(second)} == {0, 1}:
            return [f"label = int({first_test if _leaf(first) else second_test})"]
        if _leaf(first) is not None and depth < _DEEPEST_NESTING:
            rest = self._do_interpret(second, held=_leaf(first), depth=depth + 1) or ["pass"]
            return [*self._do_interpret(first, held=held), f"if {second_test}:", *_indented(rest)]

        # With the longer branch as an elif, further nesting stays within log2 of the tree's size.
        branches = [(test, self._do_interpret(side, held=held, depth=depth + 1)) for test, side in sides]
        branches.sort(key=lambda branch: len(branch[1]))
        (test, short), long = branches[0], branches[1][1]
        chained = long and long[0].startswith("if ")
        rest = [f"el{long[0]}", *long[1:]] if chained else ["else:", *_indented(long or ["pass"])]
        return [f"if {test}:", *_indented(short or ["pass"]), *rest]

    def interpret_num_val(
        self, expr: ast.NumVal, held: int | None = None, depth: int = 0, **_: Any
    ) -> list[str]:
        return [] if _leaf(expr) == held else [f"label = {_leaf(expr)}"]


def _leaf(expr: ast.Expr) -> int | None:
    """The class that a leaf votes for; None for a subtree."""
    return int(expr.value) if isinstance(expr, ast.NumVal) else None


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
