"""Finds the statements of a report's script that a complaint can be about."""

import ast
import functools
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable

from tfrepro.source.names import DEFINITIONS, FUNCTIONS, Names, root_of
from tfrepro.source.parsing import parse
from tfrepro.worker.instrumenting import name_called_by, place_in

LIBRARIES = ("tensorflow", "keras", "tf_keras", "keras_core", "tensorflow_probability")

_ONLY_MAKES_AN_INPUT = re.compile(
    r"[\w.]+\.(?:constant|Variable|convert_to_tensor|array)\([^()]*\)"
)
_SETS_UP = re.compile(r"memory_growth|\bimport |_devices?\(|except \S*(?:StopIteration|OutOfRange)")
_DRAWS = r"random|\bDense\b|Conv\dD|LSTM|GRU|Embedding|[Dd]ropout|shuffle\("


class Outline:
    """A parsed script, with its steps, its results, its `try` blocks and its comments."""

    def __init__(self, code: str, tree: ast.Module) -> None:
        self.code, self.tree, self.names = code, tree, Names(tree)
        self._lines = ["", *code.split("\n"), ""]  # by their numbers
        statements = (node for node in ast.walk(tree) if isinstance(node, ast.stmt))
        self.statements = sorted(statements, key=lambda node: node.lineno)
        self.inputs = re.sub(r"#.*|print\(.*", "", code)  # the text in which its input stands
        self.is_random = bool(re.search(_DRAWS, code)) and not re.search(r"seed|_rng\(\d", code)

    def places(self, statements: Iterable[ast.stmt]) -> list[str]:
        """Name statements as a recorder does."""
        return list(dict.fromkeys(place_in(self._lines[node.lineno]) for node in statements))

    @functools.cached_property
    def _computed(self) -> set[str]:
        """Find the names whose values may come from the library."""
        names, found = self.names, set()
        written: dict[ast.AST, set[str]] = defaultdict(set)  # by each statement or `append`
        for node in names.parent:
            if isinstance(node, ast.arg):
                found.add(node.arg)
            elif isinstance(node, ast.Name) and names.module_of(node) in LIBRARIES:
                found.add(node.id)
            elif name_called_by(node) == "append":
                written[node].add(ast.unparse(root_of(node)))
            elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
                written[names.statement_of(node)].add(ast.unparse(root_of(node)))
        for (_, name), binders in names.bindings.items():
            for binder in binders:
                if not isinstance(binder, ast.alias):
                    written[names.statement_of(binder)].add(name)
        readers: dict[str, list[ast.AST]] = defaultdict(list)
        for writer in written:
            for name in _names_in(writer):
                readers[name].append(writer)
        pending = list(found)
        while pending:
            for writer in readers[pending.pop()]:
                new = written.pop(writer, set()) - found
                found |= new
                pending += new
        return found

    def uses_the_library(self, node: ast.AST) -> bool:
        return not self._computed.isdisjoint(_names_in(node))

    @functools.cached_property
    def acts(self) -> bool:
        """Whether the script calls the library, and does not merely define things."""
        body = self.tree.body
        ends_in_an_import = bool(body) and isinstance(body[-1], ast.Import | ast.ImportFrom)
        steps = (statement for statement in body if not isinstance(statement, DEFINITIONS))
        return ends_in_an_import or any(map(self.uses_the_library, steps))

    @functools.cached_property
    def _simple(self) -> list[ast.Expr | ast.Assign]:
        simple = (node for node in self.statements if isinstance(node, ast.Expr | ast.Assign))
        return [node for node in simple if self.uses_the_library(node.value)]

    @functools.cached_property
    def steps(self) -> list[ast.Expr | ast.Assign]:
        """The simple statements outside functions that use the library."""
        return [node for node in self._simple if self.names.scope_of(node) is self.tree]

    @functools.cached_property
    def results(self) -> list[ast.stmt]:
        """The statements that show what the library has computed, or else the last that does so."""
        inputs = set()
        for node in self._simple:
            if isinstance(node, ast.Assign) and _ONLY_MAKES_AN_INPUT.fullmatch(
                ast.unparse(node.value)
            ):
                inputs |= _names_in(node.targets[0])
        if re.search(r"assign|apply|minimize|\.fit", self.code):
            inputs = set()
        found: list[ast.stmt] = []
        for node in self._simple:
            text = ast.unparse(node)
            echoed = re.fullmatch(r"print\((?:'[^']*', )?(\w+)(?:\.numpy\(\))?\)", text)
            is_shown = "print" in name_called_by(node.value) or node in self.steps
            is_idle = (echoed and echoed[1] in inputs) or re.search(r"(?i)version|seed\(", text)
            if isinstance(node, ast.Expr) and is_shown and not is_idle:
                found.append(node)
        printing = [node for node in found if "print" in ast.unparse(node)]
        if printing:  # then a bare call is there for its effect
            return [node for node in found if node in (*printing, found[-1], *self.remarks)]
        return [*found, *(step for step in self.steps[-1:] if isinstance(step, ast.Assign))]

    @functools.cached_property
    def compared(self) -> list[ast.stmt]:
        """The results, and what the script prints of NumPy or the like to hold them against."""
        references = r"(?i)print\(.*(?:\b(?:np|numpy|scipy|math)\b|expected|ref)"
        prints = (node for node in self.statements if isinstance(node, ast.Expr))
        others = [node for node in prints if re.match(references, ast.unparse(node))]
        return list(
            dict.fromkeys([*self.results, *(n for n in others if "version" not in ast.unparse(n))])
        )

    def numbers_behind(self, statement: ast.stmt) -> set[object]:
        """Collect the numbers in a statement, and in those that set its variables."""
        names = self.names
        setters = (
            names.statement_of(b) for v in names.read_by(statement) for b in names.bindings[v]
        )
        parts = [statement, *(setter for setter in setters if isinstance(setter, ast.Assign))]
        constants = (
            node for part in parts for node in ast.walk(part) if isinstance(node, ast.Constant)
        )
        return {node.value for node in constants if type(node.value) in (int, float)}

    @functools.cached_property
    def tries(self) -> dict[ast.stmt, bool]:
        """The first statement of each `try`, and whether that catches a failure of the library."""
        found = {}
        for node in self.statements:
            if isinstance(node, ast.Try) and node.handlers:
                is_of_the_library = any(map(self.uses_the_library, node.body))
                found[node.body[0]] = is_of_the_library and not _SETS_UP.search(ast.unparse(node))
        return found

    def attempt_of(self, statement: ast.stmt) -> ast.stmt:
        """Give the statement by which a recorder tells whether this one ran through."""
        for outer in self.names.ancestors(statement):
            if isinstance(outer, ast.Try):
                return outer.body[0]
            if isinstance(outer, ast.For | ast.While):
                statement = outer
        return statement

    @functools.cached_property
    def loops(self) -> list[ast.stmt]:
        """The loops that work with the library, but for those over a list of cases."""
        found: list[ast.stmt] = []
        for node in self.statements:
            if isinstance(node, ast.For | ast.While) and self.uses_the_library(node):
                items = getattr(node, "iter", None)
                if not (
                    isinstance(items, ast.List | ast.Tuple) or name_called_by(items) == "items"
                ):
                    found.append(node)
        callbacks = (n for n in self.statements if isinstance(n, FUNCTIONS) and n.name[:3] == "on_")
        if any(callbacks):
            found += [step for step in self.steps if ".fit" in ast.unparse(step)]
        return found

    @functools.cached_property
    def literals(self) -> list[str]:
        """The lines of text that stand in the script."""
        values = (node.value for node in self.names.parent if isinstance(node, ast.Constant))
        lines = "\n".join(value for value in values if isinstance(value, str)).split("\n")
        return [line for line in map(str.strip, lines) if re.search(r"[^\W\d].", line)]

    @functools.cached_property
    def _comments(self) -> dict[int, str]:
        tokens = tokenize.generate_tokens(io.StringIO(self.code).readline)
        found = (token for token in tokens if token.type == tokenize.COMMENT)
        return {token.start[0]: token.string.lstrip("# ") for token in found}

    @functools.cached_property
    def remarks(self) -> dict[ast.stmt, str]:
        """The comment beside each simple statement, or else those right above and below it."""
        return {node: text for node in self._simple if (text := self._remark_on(node))}

    def _remark_on(self, statement: ast.stmt) -> str:
        first, last = statement.lineno, statement.end_lineno or 0
        if beside := [self._comments[n] for n in range(first, last + 1) if n in self._comments]:
            return " ".join(beside)

        def run_from(number: int, direction: int) -> list[str]:
            found = []
            while self._lines[number].lstrip().startswith("#") and number in self._comments:
                found.append(self._comments[number])
                number += direction
            return found[::direction]

        def is_a_result(comments: list[str]) -> bool:
            return bool(re.match(r"[-=]>|\w+Error\b|[-\d\[(<]|tf\.Tensor|nan", comments[0]))

        above, below = run_from(first - 1, -1), run_from(last + 1, 1)
        if above and is_a_result(above):  # of the statement before
            above = []
        if below and self._lines[last + 1 + len(below)].strip() and not is_a_result(below):
            below = []
        return " ".join(below or above)


@functools.lru_cache(maxsize=4)  # each step of a triage asks again
def outline_of(code: str) -> Outline | None:
    """Outline a script. Give None if it does not parse, or is nested too deeply to be read."""
    tree = parse(code)
    try:
        return Outline(code, tree) if tree and ast.unparse(tree) is not None else None
    except RecursionError:  # a sum of hundreds of terms
        return None


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
