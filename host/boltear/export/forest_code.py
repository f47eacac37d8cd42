"""A forest as pure integer code, through m2cgen."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from m2cgen import ast
from m2cgen.assemblers.tree import TreeModelAssembler
from m2cgen.interpreters.interpreter import BaseInterpreter

from boltear.forest import LEAF, Forest


def forest_source(forest: Forest, classes: int, *, viper: bool) -> str:
    """The function `vote(x, votes)`. It uses no names but its own two arguments."""
    body = [f"votes[{label}] = 0" for label in range(classes)]
    for start, end in zip(forest.roots, [*forest.roots[1:], len(forest.feature)], strict=True):
        body += _VoteInterpreter().interpret(_assemble(forest, start, end))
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
    """Lines of comparisons that end in one vote. m2cgen's own Python builds lists of floats instead."""

    def interpret_if_expr(self, expr: ast.IfExpr, **_: Any) -> list[str]:
        value, threshold = f"x[{expr.test.left.index}]", int(expr.test.right.value)
        test, first, second = (
            f"{value} <= {threshold}",
            self.interpret(expr.body),
            self.interpret(expr.orelse),
        )
        # With the longer branch as an elif, nesting stays within log2 of the tree's size.
        if len(first) > len(second):
            test, first, second = f"{value} > {threshold}", second, first
        rest = [f"el{second[0]}", *second[1:]] if len(second) > 1 else ["else:", *_indented(second)]
        return [f"if {test}:", *_indented(first), *rest]

    def interpret_num_val(self, expr: ast.NumVal, **_: Any) -> list[str]:
        return [f"votes[{int(expr.value)}] += 1"]


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
