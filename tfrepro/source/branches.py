"""Tells which way a script went at its last branches, from the values that its flags ended with.

A script may look for a GPU at its top, and act on the answer only after TensorFlow has worked. Its
lines are no longer traced by then.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping

from tfrepro.source.flow import Flow, leaves
from tfrepro.source.names import FUNCTIONS, own_nodes, statements_in
from tfrepro.source.script import Source


class Branches:
    """A script's branches, with the values that its flags ended with."""

    def __init__(self, source: Source, flags: Mapping[str, bool | None]) -> None:
        self._source, self._names, self._flags = source, source.names, flags
        self._flow = Flow(source)

    def skips(self) -> Iterator[ast.If]:
        """Find each `if` that these flags led past work, where no other work can have followed."""
        for statement, later in self._main_path(self._names.tree.body, []):
            truth = self._truth_of(statement.test)
            if truth is None:
                continue
            taken, skipped = statement.body, statement.orelse
            if not truth:
                taken, skipped = skipped, taken
            if taken and leaves(taken[-1]):
                rest = self._flow.siblings(statement)[1]
                skipped, later = [*skipped, *rest], later[len(rest) :]
            if self._has_work(skipped) and not self._has_work([*taken, *later]):
                yield statement

    def _main_path(
        self, block: list[ast.stmt], later: list[ast.stmt], depth: int = 3
    ) -> Iterator[tuple[ast.If, list[ast.stmt]]]:
        """Give the `if`s that a whole run gets to, near its end, each with what follows it."""
        for index in reversed(range(len(block))):
            statement, following = block[index], [*block[index + 1 :], *later]
            inner: list[list[ast.stmt]] = []
            if isinstance(statement, ast.If) and "__main__" not in ast.unparse(statement.test):
                yield statement, following
            elif isinstance(statement, ast.If | ast.With):
                inner = [statement.body]
            elif isinstance(statement, ast.Expr):  # as in `main()`, or `app.run(main)`
                named = (node.id for node in own_nodes(statement) if isinstance(node, ast.Name))
                inner = [
                    function.body
                    for name in named
                    for function in self._source.functions.get(name, [])
                ]
            for body in inner if depth else ():
                yield from self._main_path(body, following, depth - 1)
            if self._has_work([statement]) and not isinstance(statement, ast.If):
                # An earlier branch can only have skipped this by leaving.
                for earlier in block[:index]:
                    if isinstance(earlier, ast.If) and leaves(earlier.body[-1]):
                        yield earlier, [*self._flow.siblings(earlier)[1], *later]
                return

    def _truth_of(self, test: ast.expr) -> bool | None:
        match test:
            case ast.Name(id=name) if self._is_a_flag(test):
                return bool(self._flags[name])
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                truth = self._truth_of(operand)
                return None if truth is None else not truth
            case ast.Compare(
                left=ast.Name(id=name) as flag,
                ops=[ast.Is() | ast.IsNot() as operator],
                comparators=[ast.Constant(value=None)],
            ) if self._is_a_flag(flag):
                return (self._flags[name] is None) == isinstance(operator, ast.Is)
        return None

    def _is_a_flag(self, name: ast.Name) -> bool:
        return name.id in self._flags and self._names.variable[name][0] is self._names.tree

    def _has_work(self, block: Iterable[ast.stmt]) -> bool:
        running = [node for node in block if not isinstance(node, (*FUNCTIONS, ast.ClassDef))]
        return any(self._flow.is_work(inner) for outer in running for inner in statements_in(outer))
