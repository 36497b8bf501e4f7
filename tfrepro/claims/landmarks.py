"""The places in a report's script to which a check can hold on."""

import ast
import functools
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tfrepro.source.names import FUNCTIONS, Names, own_nodes, root_of

LIBRARIES = ("tensorflow", "keras", "tf_keras", "keras_core", "tensorflow_probability")

_MAKES_AN_INPUT = re.compile(r"\.(?:constant|Variable|convert_to_tensor|ones|zeros|range|random)\b")
_IS_NO_RESULT = re.compile(
    r"(?i)expect|should|\binputs?\b|numpy(?!\()|\bnp\b(?!\.)|reference|version|\bref\b|scipy|torch"
)
_CLOCK = re.compile(r"(?:\w+\.)*(?:time|perf_counter|monotonic|process_time|\w*timer|now|clock)\w*")
_TIMEIT = re.compile(r"(?:\w+\.)?timeit|timeit\.repeat|.*Timer\(.*\)\.timeit")
_COMPARES = re.compile(r".*\.(?:allclose|isclose|array_equal|equal)")
_ALARM = re.compile(
    r"(?i)\bbug\b|reproduced|mismatch|\bfail|inconsisten|wrong|incorrect|\bdiffers?\b|diverge|\u274c"
)
_ALL_CLEAR = re.compile(r"(?i)\b(?:no|not|cannot|fixed|expected|correctly|skip\w*)\b|n't")
# The ways of computing a value that reports set against each other.
_SIDE = re.compile(
    r"eager(?:ly)?|graph|static|symbolic|dynamic|function|func|xla|jit|jitted|compiled?|autograph"
    r"|numpy|np|scipy|torch|pytorch|jax|python|py|reference|ref|expected|actual|got|manual|tf"
    r"|tensorflow|keras|(?:b?float|fp|f|bf|u?int|complex)\d+|half|double|cpu|gpu|tflite|lite"
    r"|with|without|no|non|on|off|before|after|original|orig|loaded|restored|reloaded|forward|fwd"
    r"|backward|reverse|rev|numerical|theoretical|analytical|mode|true|false"
)
_FEWEST_STEPS = 16


@dataclass(frozen=True)
class Shown:
    """An expression whose value is printed."""

    node: ast.expr
    label: str  # the text before it


class Landmarks:
    def __init__(self, code: str, tree: ast.Module) -> None:
        self.code, self.tree, self.names = code, tree, Names(tree)
        located = (node for node in ast.walk(tree) if hasattr(node, "lineno"))
        self.nodes = sorted(located, key=position_of)
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]

    def is_traced(self, node: ast.AST) -> bool:
        """Whether it is in a `tf.function`, where it runs on no values."""
        outer = (each for each in self.names.ancestors(node) if isinstance(each, FUNCTIONS))
        return any(
            re.search(r"\bfunction\b", str([*map(ast.unparse, each.decorator_list)]))
            or re.search(rf"\b(?:function|map)\(\s*{each.name}\b", self.code)
            for each in outer
        )

    @functools.cached_property
    def _computed(self) -> set[str]:
        """The names whose values may come from the library."""
        names = self.names
        found = {node.arg for node in self.nodes if isinstance(node, ast.arg)}
        found |= {
            node.id
            for node in self.nodes
            if isinstance(node, ast.Name) and names.module_of(node) in LIBRARIES
        }
        binders = [
            (name, {n.id for n in ast.walk(names.statement_of(by)) if isinstance(n, ast.Name)})
            for (_, name), bindings in names.bindings.items()
            for by in bindings
            if not isinstance(by, ast.alias)
        ]
        filled = (call for call in self.calls if ast.unparse(call.func).endswith(".append"))
        binders += [(ast.unparse(root_of(call)), set(_names_in(call))) for call in filled]
        while added := {name for name, read in binders if read & found} - found:
            found |= added
        return found

    def uses_the_library(self, node: ast.AST) -> bool:
        return not self._computed.isdisjoint(_names_in(node))

    def is_an_input(self, node: ast.expr) -> bool:
        """Whether it is a tensor as the script wrote it down."""
        root = root_of(node)
        is_plain = isinstance(root, ast.Name) and ast.unparse(node) in (
            root.id,
            f"{root.id}.numpy()",
        )
        values = self._values_of(root) if is_plain else []
        return bool(values) and all(
            isinstance(value, ast.Call)
            and _MAKES_AN_INPUT.search(ast.unparse(value.func))
            and not re.search(rf"\b{ast.unparse(root)}\S*\.assign|apply_gradients", self.code)
            for value in values
        )

    def _values_of(self, node: ast.AST) -> list[ast.AST | None]:
        binders = self.names.bindings.get(self.names.variable.get(node, (node, "")), [])
        return [getattr(self.names.parent[each], "value", None) for each in binders]

    @functools.cached_property
    def acts(self) -> bool:
        """Whether running it calls the library, and does not merely define things."""
        steps = (
            each for each in self.tree.body if not isinstance(each, (*FUNCTIONS, ast.ClassDef))
        )
        is_import = any(
            isinstance(each, ast.Import | ast.ImportFrom) for each in self.tree.body[-1:]
        )
        return is_import or any(map(self.uses_the_library, steps))

    @functools.cached_property
    def is_random(self) -> bool:
        draws = r"random|\bDense\b|Conv\dD|LSTM|GRU|Embedding|[Dd]ropout|shuffle\("
        return bool(re.search(draws, self.code)) and not re.search(r"(?i)seed|_rng\(\d", self.code)

    @functools.cached_property
    def prints(self) -> list[ast.Call]:
        calls = (call for call in self.calls if ast.unparse(call.func) in ("print", "tf.print"))
        return [call for call in calls if not self.is_traced(call)]

    def shown_by(self, call: ast.Call) -> Iterator[Shown]:
        label = ""
        for piece in (piece for argument in call.args for piece in _pieces_of(argument)):
            if isinstance(piece, str):
                label += piece
            elif not re.search(r"(?i)version", ast.unparse(piece)):
                yield Shown(piece, label)
                label = ""

    @functools.cached_property
    def results(self) -> list[ast.Call]:
        """The prints that show what the library has computed."""
        return [
            call
            for call in self.prints
            if any(
                self.uses_the_library(each.node)
                and not self.is_an_input(each.node)
                and not _IS_NO_RESULT.search(each.label)
                for each in self.shown_by(call)
            )
        ]

    @functools.cached_property
    def labels(self) -> list[str]:
        """The texts that it may print."""
        strings = (node.value for node in self.nodes if isinstance(node, ast.Constant))
        printed = (piece for call in self.prints for arg in call.args for piece in _pieces_of(arg))
        pieces = [each for each in printed if isinstance(each, str)]
        if any(
            isinstance(each.args[0], ast.Name | ast.JoinedStr) for each in self.prints if each.args
        ):
            pieces += [each for each in strings if isinstance(each, str)]
        return [
            line.strip() for each in pieces for line in each.split("\n") if len(line.strip()) > 1
        ]

    @functools.cached_property
    def alarms(self) -> list[str]:
        """What it prints when it finds the bug by itself."""
        found = []
        for call in self.prints:
            outer = list(self.names.ancestors(call))
            if any(isinstance(each, ast.ExceptHandler) for each in outer):
                continue
            choices = [n for n in ast.walk(call) if isinstance(n, ast.IfExp)]
            texts = [branch for each in choices for branch in (each.body, each.orelse)]
            tests = [each for each in outer if isinstance(each, ast.If)]
            if call.args and any(self.uses_the_library(each.test) for each in tests):
                texts.append(call.args[0])
            firsts = (next(_pieces_of(each), "") for each in texts)
            found += [each.strip().split("\n")[0] for each in firsts if isinstance(each, str)]
        return [each for each in found if _ALARM.search(each) and not _ALL_CLEAR.search(each[:25])]

    @functools.cached_property
    def own_checks(self) -> list[ast.stmt]:
        """Its assertions on what the library has computed, apart from those that affirm a bug."""
        found = []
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
        """The `try` blocks that keep a failure of the library from ending the script."""
        return [
            node
            for node in self.nodes
            if isinstance(node, ast.Try)
            and not self.is_traced(node)
            and any(map(self.uses_the_library, node.body))
            and not re.search(
                r"memory_growth|\bimport |_devices?\(", str(list(map(ast.unparse, node.body)))
            )
            and any(not isinstance(each.body[-1], ast.Raise) for each in node.handlers)
            and not re.search(
                "StopIteration|OutOfRange", ast.unparse(node.handlers[0].type or node)[:40]
            )
        ]

    @functools.cached_property
    def comments(self) -> dict[int, str]:
        tokens = tokenize.generate_tokens(io.StringIO(self.code).readline)
        found = (token for token in tokens if token.type == tokenize.COMMENT)
        return {token.start[0]: token.string.lstrip("# ") for token in found}

    def remarks_on(self, statement: ast.stmt) -> str:
        """The comment beside a statement, or else those right above it, or one that follows."""
        first, last = statement.lineno, statement.end_lineno or 0
        if beside := [self.comments[n] for n in range(first, last + 1) if n in self.comments]:
            return " ".join(beside)
        lines = ["", *self.code.split("\n"), ""]

        def run_from(number: int, direction: int) -> list[str]:
            found = []
            while lines[number].lstrip().startswith("#") and number in self.comments:
                found.append(self.comments[number])
                number += direction
            return found[::direction]

        above, below = run_from(first - 1, -1), run_from(last + 1, 1)
        is_a_result = r"->|=>|\w+Error\b"
        follows = below and (
            re.match(is_a_result, below[0]) or not lines[last + 1 + len(below)].strip()
        )
        return " ".join(
            [
                *(above if above and not re.match(is_a_result, above[0]) else []),
                *(below if follows else []),
            ]
        )

    @functools.cached_property
    def steps(self) -> list[ast.stmt]:
        """The simple statements that call the library as the script runs."""
        return [
            node
            for node in self.nodes
            if isinstance(node, ast.Expr | ast.Assign)
            and any(isinstance(each, ast.Call) for each in ast.walk(node))
            and self.uses_the_library(node)
            and self.names.scope_of(node) is self.tree
        ]

    @functools.cached_property
    def compared(self) -> list[list[ast.expr]]:
        """The groups of values that the script itself sets side by side."""
        pairs = {}
        for node in self.nodes:
            match node:
                case ast.Call(func=function, args=[one, other, *_]) if _COMPARES.fullmatch(
                    ast.unparse(function)
                ):
                    pass
                case ast.Compare(left=one, ops=[ast.Eq() | ast.NotEq()], comparators=[other]):
                    pass
                case ast.Call(func=function, args=[ast.BinOp(one, ast.Sub(), other)]) if (
                    ast.unparse(function).endswith("abs")
                ):
                    pass
                case _:
                    continue
            is_on_top = self.names.scope_of(node) is self.tree
            if is_on_top and all(self._is_a_result(each) for each in (one, other)):
                pairs[ast.unparse(one), ast.unparse(other)] = [one, other]
        return list(pairs.values()) if len(pairs) == 1 else self._labelled_sides()

    def _is_a_result(self, node: ast.expr) -> bool:
        is_a_name = isinstance(root_of(node), ast.Name) and "name__" not in ast.unparse(node)
        return (
            is_a_name
            and not self.is_an_input(node)
            and not re.search(r"\blen\(", ast.unparse(node))
        )

    def _labelled_sides(self) -> list[list[ast.expr]]:
        """Group values whose labels differ only in words such as "eager" and "xla"."""
        groups: dict[tuple[str, ...], dict[tuple[str, ...], ast.expr]] = defaultdict(dict)
        for each in self.shown:
            name = each.label if re.search(r"[A-Za-z]", each.label) else _name_in(each.node)
            words = re.findall(r"[a-z]+\d*", name.lower())
            if side := tuple(word for word in words if _SIDE.fullmatch(word)):
                rest = {*words} - {*side, "result", "output", "out", "res", "value", "execution"}
                groups[tuple(sorted(rest))].setdefault(side, each.node)
        sides = (list(group.values()) for group in groups.values())
        return [each for each in sides if len(each) > 1 and any(map(self.uses_the_library, each))]

    @functools.cached_property
    def shown(self) -> list[Shown]:
        handled = {
            n for each in self.nodes if isinstance(each, ast.ExceptHandler) for n in ast.walk(each)
        }
        found = (
            each for call in self.prints if call not in handled for each in self.shown_by(call)
        )
        return [
            each
            for each in found
            if not self.is_an_input(each.node) and not self._counts(each.node)
        ]

    def _counts(self, node: ast.expr) -> bool:
        """Whether it only names a case, as a loop's variable or a function's argument does."""
        binders = self.names.bindings.get(self.names.variable.get(root_of(node), (node, "")), [])
        is_plain = not any(isinstance(each, ast.Call) for each in ast.walk(node))
        return is_plain and any(
            isinstance(each, ast.arg) or isinstance(self.names.statement_of(each), ast.For)
            for each in binders
        )

    @functools.cached_property
    def may_be_compared(self) -> list[list[ast.expr]]:
        """The two values that it prints, or the one that it prints for two cases."""
        nodes = [each.node for each in self.shown]
        if len(nodes) == 1:
            outer = list(self.names.ancestors(nodes[0]))
            loops = [each.iter for each in outer if isinstance(each, ast.For)]
            calls = [
                self.names.uses[self.names.variable[f]] for f in outer if isinstance(f, FUNCTIONS)
            ]
            cases = [len(getattr(each, "elts", ())) for each in loops] + list(map(len, calls))
            return [nodes] if cases == [2] else []
        return [nodes] if len(nodes) == 2 and any(map(self.uses_the_library, nodes)) else []

    @functools.cached_property
    def timings(self) -> list[tuple[ast.expr, str]]:
        """The expressions that give a duration, each with the code that it has timed."""
        found: list[tuple[ast.expr, str]] = []
        lines, previous = self.code.split("\n"), 0
        for node in self.nodes:
            match node:
                case ast.BinOp(end, ast.Sub(), ast.Name() as start) if self._is_a_time(
                    end
                ) and self._is_a_time(start):
                    first, last = self._read_at(start), self._read_at(end)
                    if (first, last) != previous:
                        found.append((node, " ".join(lines[first:last])))
                    previous = first, last  # type: ignore[assignment]
                case ast.Call(func=function) if _TIMEIT.fullmatch(ast.unparse(function)):
                    found.append((node, ast.unparse(self.names.statement_of(node))))
        return [each for each in found if not self.is_traced(each[0])]

    def _is_a_time(self, node: ast.AST | None) -> bool:
        if isinstance(node, ast.Name):
            return any(
                not isinstance(v, ast.Name) and self._is_a_time(v) for v in self._values_of(node)
            )
        return isinstance(node, ast.Call) and bool(_CLOCK.fullmatch(ast.unparse(node.func)))

    def _read_at(self, node: ast.expr) -> int:
        """The line on which the clock was read for it."""
        binders = self.names.bindings.get(self.names.variable.get(node, (node, "")), [])
        lines = (position_of(each)[0] for each in binders)
        return max((each for each in lines if each <= node.lineno), default=node.lineno)

    @functools.cached_property
    def main_loop(self) -> list[ast.stmt] | None:
        """The body of the loop that does the work, or else of a Keras callback."""
        loops = [
            node
            for node in self.nodes
            if isinstance(node, ast.For | ast.While)
            and not self.is_traced(node)
            and self.uses_the_library(node)
        ]
        inner = {n for loop in loops for n in ast.walk(loop) if n is not loop}
        outer = [loop for loop in loops if loop not in inner]
        if not outer:
            hooks = (
                n
                for n in self.nodes
                if isinstance(n, FUNCTIONS) and re.match(r"on_\w+_end", n.name)
            )
            return next((hook.body for hook in hooks), None)
        loop = max(
            outer, key=lambda each: (self.names.scope_of(each) is self.tree, self._trips(each))
        )
        while self._trips(loop) < _FEWEST_STEPS:
            if not (
                nested := [each for each in loops if each is not loop and each in ast.walk(loop)]
            ):
                break
            loop = nested[0]
        return loop.body

    def _trips(self, loop: ast.For | ast.While) -> float:
        match getattr(loop, "iter", None):
            case None:
                return float("inf")
            case ast.Call(func=ast.Name(id="range"), args=[count]):
                for value in self._values_of(count) or [count]:
                    if isinstance(value, ast.Constant) and isinstance(value.value, int):
                        return value.value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return len(items)
        return _FEWEST_STEPS


def position_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _names_in(node: ast.AST) -> Iterator[str]:
    return (each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def _name_in(node: ast.expr) -> str:
    """The words of `eager_out.numpy()` or `run_xla(x)` that tell it from its like."""
    root = root_of(node)
    if isinstance(node, ast.Call) and ast.unparse(root) in ("float", "int", "repr") and node.args:
        return _name_in(node.args[0])
    attributes = [each.attr for each in own_nodes(node) if isinstance(each, ast.Attribute)]
    return " ".join([ast.unparse(root), *(each for each in attributes if each != "numpy")])


def _pieces_of(node: ast.expr) -> Iterator[str | ast.expr]:
    """Split a print's argument into its texts and its values, however it is formatted."""
    match node:
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr(values=parts):
            for part in parts:
                yield from _pieces_of(
                    getattr(part, "value", part) if isinstance(part, ast.FormattedValue) else part
                )
        case ast.BinOp(ast.Constant(value=str(text)), ast.Mod(), values):
            yield from _filled(
                re.split(r"%[-+ \d.]*[a-z]", text), getattr(values, "elts", [values])
            )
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
