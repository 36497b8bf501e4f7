"""Finds the places in a report's script to which a check can be attached."""

import ast
import functools
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tfrepro.source.names import DEFINITIONS, FUNCTIONS, Names, Variable, root_of
from tfrepro.source.parsing import parse

LIBRARIES = ("tensorflow", "keras", "tf_keras", "keras_core", "tensorflow_probability")
# A comment that is just a value.
BARE_RESULT = re.compile(r"^(?:[-=]+>|>>>)?\s*(?=[-\d\[(<]|tf\.Tensor|array|nan|None|True|False)")

_PRINTS = ("print", "tf.print", "display")
_MAKES_AN_INPUT = re.compile(r"\.(?:constant|Variable|convert_to_tensor|ones|zeros|range|random)\b")
_IS_NO_RESULT = re.compile(
    r"(?i)expect|should|\binputs?\b|numpy(?!\()|\bnp\b(?!\.)|reference|version|\bref\b|scipy|torch"
)
_SETS_UP = re.compile(r"memory_growth|\bimport |_devices?\(")
_ENDS_A_LOOP = re.compile("StopIteration|OutOfRange")
_STATES_A_RESULT = re.compile(r"->|=>|\w+Error\b")
_ALARM = re.compile(
    r"(?i)\bbug\b|reproduced|mismatch|\bfail|inconsisten|wrong|incorrect|\bdiffers?\b|diverge|\u274c"
)
_ALL_CLEAR = re.compile(r"(?i)\b(?:no|not|cannot|fixed|expected|correctly|skip\w*)\b|n't")


@dataclass(frozen=True)
class PrintedValue:
    """An expression whose value is printed."""

    node: ast.expr
    label: str  # the text before it


class Outline:
    """A parsed script, with its prints, assertions, `try` blocks, steps and comments."""

    def __init__(self, code: str, tree: ast.Module) -> None:
        self.code, self.tree, self.names = code, tree, Names(tree)
        located = (node for node in ast.walk(tree) if hasattr(node, "lineno"))
        self.nodes = sorted(located, key=position_of)
        self.lines = ["", *code.split("\n"), ""]  # by their numbers
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]

    def is_traced(self, node: ast.AST) -> bool:
        """Say whether a node is in a `tf.function`, where it runs on no values."""
        return node in self._traced

    @functools.cached_property
    def _traced(self) -> set[ast.AST]:
        passed = set(re.findall(r"\b(?:function|map)\(\s*(?=(\w+))", self.code))
        found: set[ast.AST] = set()
        for node in self.nodes:
            if isinstance(node, FUNCTIONS):
                decorators = " ".join(map(ast.unparse, node.decorator_list))
                if node.name in passed or re.search(r"\bfunction\b", decorators):
                    found.add(node)
        return self.names.inside(found.__contains__)

    @functools.cached_property
    def _computed(self) -> set[str]:
        """Find the names whose values may come from the library."""
        names = self.names
        found = {node.arg for node in self.nodes if isinstance(node, ast.arg)}
        for node in self.nodes:
            if isinstance(node, ast.Name) and names.module_of(node) in LIBRARIES:
                found.add(node.id)
        written: dict[ast.AST, set[str]] = defaultdict(set)  # by each statement or `append`
        for (_, name), binders in names.bindings.items():
            for binder in binders:
                if not isinstance(binder, ast.alias):
                    written[names.statement_of(binder)].add(name)
        for call in self.calls:
            if isinstance(call.func, ast.Attribute) and call.func.attr == "append":
                written[call].add(ast.unparse(root_of(call)))
        readers: dict[str, list[ast.AST]] = defaultdict(list)
        for writer in written:
            for name in set(_names_in(writer)):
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

    def is_in_a_handler(self, node: ast.AST) -> bool:
        return node in self._in_handlers

    @functools.cached_property
    def _in_handlers(self) -> set[ast.AST]:
        return self.names.inside(lambda node: isinstance(node, ast.ExceptHandler))

    def may_repeat(self, node: ast.AST) -> bool:
        return any(isinstance(outer, (ast.For, *FUNCTIONS)) for outer in self.names.ancestors(node))

    def is_an_input(self, node: ast.expr) -> bool:
        """Say whether an expression is a tensor as the script wrote it down."""
        if not ast.unparse(node).removesuffix(".numpy()").isidentifier():
            return False
        return self.names.variable.get(root_of(node)) in self._inputs

    @functools.cached_property
    def _inputs(self) -> set[Variable]:
        if "apply_gradients" in self.code:
            return set()
        assigned = set()
        for word in self.code.split():
            assigned.update(re.findall(r"\w+", word.rpartition(".assign")[0]))
        found = set()
        for variable, binders in self.names.bindings.items():
            values = map(self.value_given_by, binders)
            if binders and variable[1] not in assigned and all(map(_makes_an_input, values)):
                found.add(variable)
        return found

    @functools.cached_property
    def arguments_and_counters(self) -> set[Variable]:
        """Find the variables that a function's header or a `for` binds."""
        found = set()
        for variable, binders in self.names.bindings.items():
            for binder in binders:
                is_a_counter = isinstance(self.names.statement_of(binder), ast.For)
                if is_a_counter or isinstance(binder, ast.arg):
                    found.add(variable)
        return found

    def value_given_by(self, binder: ast.AST) -> ast.AST | None:
        return getattr(self.names.parent[binder], "value", None)

    @functools.cached_property
    def acts(self) -> bool:
        """Say whether the script calls the library, and does not merely define things."""
        if not (body := self.tree.body):
            return False
        if isinstance(body[-1], ast.Import | ast.ImportFrom):  # the import may be what fails
            return True
        steps = (statement for statement in body if not isinstance(statement, DEFINITIONS))
        return any(map(self.uses_the_library, steps))

    @functools.cached_property
    def is_random(self) -> bool:
        draws = r"random|\bDense\b|Conv\dD|LSTM|GRU|Embedding|[Dd]ropout|shuffle\("
        return bool(re.search(draws, self.code)) and not re.search(r"(?i)seed|_rng\(\d", self.code)

    @functools.cached_property
    def prints(self) -> list[ast.Call]:
        calls = (call for call in self.calls if ast.unparse(call.func) in _PRINTS)
        return [call for call in calls if not self.is_traced(call)]

    def shown_by(self, call: ast.Call) -> Iterator[PrintedValue]:
        """Give the values that a print shows, apart from versions."""
        label = ""
        for piece in _pieces_printed_by(call):
            if isinstance(piece, str):
                label += piece
            elif not re.search(r"(?i)version", ast.unparse(piece)):
                yield PrintedValue(piece, label)
                label = ""

    @functools.cached_property
    def results(self) -> set[ast.Call]:
        """Find the prints that show what the library has computed."""
        return {call for call in self.prints if any(map(self._is_a_result, self.shown_by(call)))}

    def _is_a_result(self, value: PrintedValue) -> bool:
        is_computed = self.uses_the_library(value.node) and not self.is_an_input(value.node)
        return is_computed and not _IS_NO_RESULT.search(value.label)

    @functools.cached_property
    def labels(self) -> list[str]:
        """List the lines of text that the script may print."""
        texts: list[str] = []
        for call in self.prints:
            texts += [piece for piece in _pieces_printed_by(call) if isinstance(piece, str)]
        firsts = (call.args[0] for call in self.prints if call.args)
        if any(isinstance(first, ast.Name | ast.JoinedStr) for first in firsts):
            constants = (node.value for node in self.nodes if isinstance(node, ast.Constant))
            texts += [value for value in constants if isinstance(value, str)]
        lines = map(str.strip, "\n".join(texts).split("\n"))
        return [line for line in lines if len(line) > 1]

    @functools.cached_property
    def alarms(self) -> list[str]:
        """List what the script prints when it finds the bug by itself."""
        conditional = self.names.inside(
            lambda node: isinstance(node, ast.If) and self.uses_the_library(node.test)
        )
        chosen: list[ast.expr] = []  # what is printed only on some condition
        for call in self.prints:
            if self.is_in_a_handler(call):
                continue
            for node in ast.walk(call):
                if isinstance(node, ast.IfExp):
                    chosen += [node.body, node.orelse]
            if call.args and call in conditional:
                chosen.append(call.args[0])
        lines = map(_opening_line_of, chosen)
        return [line for line in lines if _ALARM.search(line) and not _ALL_CLEAR.search(line[:25])]

    @functools.cached_property
    def own_checks(self) -> list[ast.stmt]:
        """List the assertions on what the library has computed, but for those that affirm a bug."""
        found: list[ast.stmt] = []
        for node in self.nodes:
            match node:
                case ast.Assert(test=test) if not _affirms_a_bug(ast.unparse(test)):
                    subject: ast.AST = test
                case ast.Expr(value=ast.Call(func=function)) if re.search(
                    r"\.assert|testing\.|test\.main$", ast.unparse(function)
                ):
                    subject = node
                case ast.If(test=test, body=[*_, last]) if re.match(
                    r"raise\b|(?:sys\.)?exit\((?!0?\))", ast.unparse(last)
                ):
                    subject = test
                case _:
                    continue
            is_about_the_setup = re.search(r"(?i)version|gpu|eagerly\(\)", ast.unparse(subject))
            if self.uses_the_library(subject) and not is_about_the_setup:
                found.append(node)
        return found

    @functools.cached_property
    def tries(self) -> list[ast.Try]:
        """List the `try` blocks that keep a failure of the library from ending the script."""
        found = (node for node in self.nodes if isinstance(node, ast.Try))
        return [
            node
            for node in found
            if not self.is_traced(node)
            and any(map(self.uses_the_library, node.body))
            and not _SETS_UP.search("\n".join(map(ast.unparse, node.body)))
            and any(not isinstance(handler.body[-1], ast.Raise) for handler in node.handlers)
            and not _ENDS_A_LOOP.search(ast.unparse(node.handlers[0]).partition("\n")[0])
        ]

    @functools.cached_property
    def comments(self) -> dict[int, str]:
        tokens = tokenize.generate_tokens(io.StringIO(self.code).readline)
        found = (token for token in tokens if token.type == tokenize.COMMENT)
        return {token.start[0]: token.string.lstrip("# ") for token in found}

    def remarks_on(self, statement: ast.stmt) -> str:
        """Give the comment beside a statement, or else those right above and below it."""
        first, last = statement.lineno, statement.end_lineno or 0
        if beside := [self.comments[n] for n in range(first, last + 1) if n in self.comments]:
            return " ".join(beside)
        lines = self.lines

        def run_from(number: int, direction: int) -> list[str]:
            found = []
            while lines[number].lstrip().startswith("#") and number in self.comments:
                found.append(self.comments[number])
                number += direction
            return found[::direction]

        above, below = run_from(first - 1, -1), run_from(last + 1, 1)
        if above and _STATES_A_RESULT.match(above[0]):  # of the statement before
            above = []
        if below and lines[last + 1 + len(below)].strip() and not _STATES_A_RESULT.match(below[0]):
            below = []
        return " ".join([*above, *below])

    @functools.cached_property
    def steps(self) -> list[ast.stmt]:
        """List the simple statements that call the library as the script runs."""
        return [
            node
            for node in self.nodes
            if isinstance(node, ast.Expr | ast.Assign)
            and has_a_call(node)
            and self.uses_the_library(node)
            and self.names.scope_of(node) is self.tree
        ]


@functools.lru_cache(maxsize=2)  # each reading of a report asks again
def outline_of(code: str) -> Outline | None:
    """Outline a script. Give None if it does not parse."""
    tree = parse(code)
    return Outline(code, tree) if tree else None


def _makes_an_input(value: ast.AST | None) -> bool:
    return isinstance(value, ast.Call) and bool(_MAKES_AN_INPUT.search(ast.unparse(value.func)))


def position_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _names_in(node: ast.AST) -> Iterator[str]:
    return (part.id for part in ast.walk(node) if isinstance(part, ast.Name))


def has_a_call(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Call) for part in ast.walk(node))


def _opening_line_of(argument: ast.expr) -> str:
    """Give the first line of the text that a print's argument starts with, if any."""
    first = next(_pieces_of(argument), "")
    return first.strip().split("\n")[0] if isinstance(first, str) else ""


def _pieces_printed_by(call: ast.Call) -> Iterator[str | ast.expr]:
    for argument in call.args:
        yield from _pieces_of(argument)


def _pieces_of(node: ast.expr) -> Iterator[str | ast.expr]:
    """Split a print's argument into its texts and its values, however it is formatted."""
    match node:
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values=parts):
            for part in parts:
                yield from _pieces_of(part.value if isinstance(part, ast.FormattedValue) else part)
        case ast.BinOp(ast.Constant(value=str(text)), ast.Mod(), right):
            yield from _filled(re.split(r"%[-+ \d.]*[a-z]", text), getattr(right, "elts", [right]))
        case ast.Call(func=ast.Attribute(ast.Constant(value=str(text)), "format"), args=values):
            yield from _filled(re.split(r"\{[^{}]*\}", text), values)
        case ast.BinOp(ast.Constant(value=str()) as left, ast.Add(), right):
            yield from (*_pieces_of(left), *_pieces_of(right))
        case ast.Call(func=ast.Name(id="str" | "repr"), args=[value]):
            yield value
        case _ if any(_names_in(node)):
            yield node


def _filled(texts: list[str], values: list[ast.expr]) -> Iterator[str | ast.expr]:
    for position, text in enumerate(texts):
        yield text
        yield from values[position : position + 1]


def _affirms_a_bug(test: str) -> bool:
    is_a_fault = re.search(r"isnan|is_nan|isinf|is None|!=", test)
    is_a_match = re.search(r"close|equal|finite", test)
    return bool(is_a_match if test.startswith("not ") else is_a_fault)
