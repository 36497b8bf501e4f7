"""Runs a script, and tells what it does: each value that it shows, and each error that it meets.

Like a console, it goes on after a statement that a library has refused, since a report may show
several things. The first such error is raised again at the end, as plain Python would have.
"""

import ast
import builtins
import collections
import contextlib
import re
import signal
import sys
import time
import traceback
from typing import Any, Callable, Dict, Iterator, List, Optional

from .instrumenting import RECORDER, Instrumenter, place_in

_MOST_NUMBERS = (
    256  # of a value; of a larger one, a sample is told, with its extremes and some sums
)
_MOST_REPEATS = 40  # events of one kind from one place
_MOST_EVENTS = 3000
_LONGEST_TEXT = 3000
_LARGEST_UNASKED = 10**6  # elements of an array that is read though the script does not print it


def array_in(value: Any) -> Any:
    """Give a number or an array as NumPy has it, or None for all else, such as a graph's tensor."""
    numpy = sys.modules.get("numpy")
    with contextlib.suppress(Exception):
        if type(value).__name__ == "TensorShape":
            value = value.as_list()
        if isinstance(value, (list, tuple)) and len(value) <= _MOST_NUMBERS:
            value = [array_in(item) for item in value]
        elif hasattr(value, "dtype") and hasattr(value, "numpy"):
            value = value.numpy() if sys.modules["tensorflow"].executing_eagerly() else None
        if numpy and isinstance(value, (int, float, complex, list, numpy.ndarray, numpy.generic)):
            if isinstance(value, list) and len({numpy.shape(item) for item in value}) > 1:
                value = numpy.concatenate([numpy.ravel(item) for item in value])
            array = numpy.asarray(value)
            return array if array.dtype.kind in "biufc" or "float" in array.dtype.name else None
    return None


def described(value: Any, text: str) -> Dict[str, Any]:
    """Give a value as data. Numbers are kept as text, which has NaN and the sign of zero."""
    array = array_in(value)
    if array is None:
        return {"text": text[:_LONGEST_TEXT]}
    numpy, flat = sys.modules["numpy"], array.ravel()
    if array.dtype.kind == "c":
        flat = numpy.stack([flat.real, flat.imag], -1).ravel()
    facts = {"text": text[:_LONGEST_TEXT], "shape": list(array.shape), "dtype": array.dtype.name}
    if flat.size > _MOST_NUMBERS:
        with numpy.errstate(all="ignore"):  # the weights make order count
            parts = numpy.array_split(flat, _MOST_NUMBERS // 4)
            sums = (part.astype(float).dot(1 + numpy.arange(part.size) % 7) for part in parts)
            facts["sums"] = [str(total) for total in sums]
            flat = [*flat[:: 1 + flat.size // _MOST_NUMBERS], flat.min(), flat.max()]
    return {**facts, "numbers": [str(number).lower() for number in flat]}


class Recorder:
    """Gives each event to `tell` as it happens, so that a crash loses none.

    With `patience`, SIGALRM ends a script that has made no progress for so many seconds. A
    `condition` is evaluated at the end.
    """

    instrumenter = Instrumenter
    with_loops = False

    def __init__(self, tell: Callable[[Any], None], patience: int = 0, condition: str = "") -> None:
        self.send, self.patience, self.condition = tell, patience, condition
        self.counts: Dict[Any, int] = collections.Counter()
        self.total = 0
        self.pieces: Dict[str, List[Any]] = {}  # of the prints that are being evaluated
        self.last: Dict[Any, Any] = {}  # of the prints that have been told often enough
        self.errors: List[BaseException] = []
        self.told: Optional[BaseException] = None  # it may pass through several blocks
        self.running = ""  # the place of the statement in hand

    def run(self, text: str, path: str, names: Dict[str, Any], after_line: int = 0) -> None:
        """Run the code of a file, with these globals."""
        self.path, self.names, self.lines = path, names, text.split("\n")
        tree = ast.parse(text, path)
        tree.body = [statement for statement in tree.body if statement.lineno > after_line]
        with_loops = self.with_loops or bool(self.patience)
        depth = sys.getrecursionlimit()
        sys.setrecursionlimit(10 * depth)  # a visitor takes several frames for each level
        self.instrumenter(self.lines, with_loops=with_loops).visit(tree)
        code = compile(tree, path, "exec", dont_inherit=True)
        sys.setrecursionlimit(depth)
        setattr(builtins, RECORDER, self)
        try:
            exec(code, names)
            if not self.errors:
                self.go_on()
        except Exception as error:
            self.raised(error, self.running, is_caught=False)
            self.errors.append(error)
        finally:
            signal.alarm(0)
            for event in self.last.values():
                self.send(event)
        if self.errors:
            raise self.errors[0]

    def go_on(self) -> None:
        """Do what is asked for beyond the script's end."""
        if self.condition:
            self.tell("condition", "", holds=bool(eval(self.condition, self.names)))

    def is_spent(self, kind: str, place: str) -> bool:
        is_flooded = self.total >= _MOST_EVENTS and kind in ("shown", "done", "passed")
        return is_flooded or self.counts[kind, place] >= _MOST_REPEATS

    def tell(self, kind: str, place: str, **facts: Any) -> None:
        if not self.is_spent(kind, place):
            self.counts[kind, place] += 1
            self.total += 1
            self.send(dict(facts, kind=kind, place=place))

    def raised(self, error: BaseException, place: str, *, is_caught: bool) -> None:
        if self.told is error or self.is_spent("raised", place):
            return
        self.told = error
        frames = [(f.f_code.co_filename, n) for f, n in traceback.walk_tb(error.__traceback__)]
        own = [
            place_in(self.lines[line - 1]) for file, line in frames if file == self.path and line
        ]
        self.tell(
            "raised",
            place,
            classes=[kind.__name__ for kind in type(error).__mro__],
            message=str(error)[: 20 * _LONGEST_TEXT],
            places=own,
            is_caught=is_caught,
            is_own=frames[-1][0] == self.path,
        )

    # What the instrumented script calls

    @contextlib.contextmanager
    def statement(self, place: str) -> Iterator[None]:
        """Go on after an error of the library's."""
        try:
            with self.inner_statement(place):
                yield
        except Exception as error:
            self.raised(error, self.running, is_caught=False)
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(sys.exc_info()[2]))
            if not any("/tensorflow" in file or "keras/" in file for file in files):
                raise
            self.errors.append(error)

    @contextlib.contextmanager
    def inner_statement(self, place: str) -> Iterator[None]:
        """Leave any error to the `with` block around it, which may expect one."""
        self.running, started = place, time.perf_counter()
        self.step(is_of_a_loop=False)
        yield
        if self.running == place:  # or it is a block, whose own statements have told their times
            self.tell("done", place, seconds=time.perf_counter() - started)

    @contextlib.contextmanager
    def attempt(self, place: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.raised(error, place, is_caught=True)
            raise
        else:
            self.tell("passed", place)

    @contextlib.contextmanager
    def loop(self, place: str) -> Iterator[None]:
        yield

    def step(self, *, is_of_a_loop: bool = True) -> None:
        if self.patience and "tensorflow" in sys.modules:  # its import is no hang
            signal.alarm(self.patience)

    def value(self, place: str, label: str, words: str, value: Any) -> Any:
        if not self.is_spent("shown", place):
            self.pieces.setdefault(place, []).append((label, words, value))
        return value

    def printed(self, place: str, how: str, *arguments: Any) -> Any:
        with contextlib.suppress(Exception):  # if a value has no text, the print itself says so
            self.tell_of_a_print(place, how, " ".join(map(str, arguments))[:_LONGEST_TEXT])
        return arguments

    def tell_of_a_print(self, place: str, how: str, text: str) -> None:
        if self.is_spent("shown", place):
            # Of the rest, the first with a NaN or an infinity is kept, and the last.
            key = (place, bool(re.search(r"\b(nan|inf)\b", text)))
            if not (key[1] and key in self.last):
                event = {"kind": "shown", "place": place, "how": how, "text": text}
                self.last[key] = {**event, "values": [{"label": "", "words": "", "text": text}]}
            return
        values, before = [], ""
        for label, words, value in self.pieces.pop(place, []):
            before += label
            if isinstance(value, str):
                before += f" {value} "
            else:
                values.append(dict(described(value, str(value)), label=before, words=words))
                before = ""
        self.tell("shown", place, how=how, text=text, values=values)

    def gave(self, place: str, how: str, words: str, value: Any) -> Any:
        """Tell a bare expression's value, or a variable's, if it is data."""
        text = text_to_show(value)
        if text:
            values = [dict(described(value, text), label="", words=words)]
            self.tell("shown", place, how=how, text=text[:_LONGEST_TEXT], values=values)
        return value


def text_to_show(value: Any) -> Optional[str]:
    """Give what a console would show of data. Other objects, and huge arrays, are left alone."""
    with contextlib.suppress(Exception):
        if isinstance(value, (list, tuple, dict, str, bytes)):
            return repr(value) if len(value) <= _MOST_NUMBERS else None
        if isinstance(value, (int, float, complex, type)) or "Shape" in type(value).__name__:
            return repr(value)
        if type(value).__name__ == "DType":
            return repr(value)
        size = 1
        for length in value.shape if hasattr(value, "numpy") or hasattr(value, "flat") else ():
            size *= int(length or 1)
        return repr(value) if hasattr(value, "dtype") and size <= _LARGEST_UNASKED else None
    return None
