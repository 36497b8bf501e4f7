"""A module that is rewritten for the recorder must do just what it did."""

import builtins
import textwrap
import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfrepro.worker.replay import rewriting, taps

PROGRAMS = {
    "in place": "a = b = [1]; a += [2]; d = {'k': [0]}; d['k'] *= 2; result = b, d",
    "one evaluation": """
        calls, rows = [], [0, 0]
        def index():
            calls.append(1)
            return 1
        rows[index()] += 5
        result = calls, rows
    """,
    "private names and super": """
        class A:
            def __init__(self): self.__x = 1
            def x(self): return self.__x
        class B(A):
            def x(self): return super().x() + 1
        result = B().x()
    """,
    "locals and docstrings": """
        def f(a, *b, c=1, **d):
            "Text."
            return sorted(locals())
        result = f(1), f.__doc__, (lambda x=2: x)()
    """,
    "frames": """
        import collections, enum
        P, E = collections.namedtuple("P", "x"), enum.Enum("E", "a")
        result = P.__module__, eval("P(1).x")
    """,
    "keywords like ours": "result = dict(site=1, callee=2, self=3), '{self}'.format(self=1)",
    "annotations": """
        from __future__ import annotations
        import dataclasses, typing
        @dataclasses.dataclass
        class C:
            n: typing.ClassVar[int] = 1
            m: list[int] | None = None
        def f(x: typing.Any) -> typing.List[int]: ...
        result = [field.name for field in dataclasses.fields(C)], f.__annotations__
    """,
    "generators": """
        def g():
            received = yield 1
            yield from range(received)
        it = g()
        first, *rest = next(it), it.send(3), *it
        result = first, rest, f"{first:>{rest[2]}}"
    """,
    "patterns": """
        import math
        match [math.pi, {"a": 1}]:
            case [math.pi, {"a": int(n)}]: result = n
    """,
    "short circuits": "result = 0 and 1 / 0, 1 < 0 < 1 / 0, not []",
}


@pytest.fixture(autouse=True, scope="module")
def tapped():
    setattr(builtins, rewriting.TAPS, taps)
    yield
    delattr(builtins, rewriting.TAPS)


def ending_of(code):
    names = {"__name__": __name__}
    try:
        exec(code, names)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        return repr(error), [frame.lineno for frame in frames if frame.filename == "program.py"]
    return repr(names["result"])


def assert_alike(source):
    plain = compile(source, "program.py", "exec")
    assert ending_of(rewriting.compiled(source, "program.py")) == ending_of(plain)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_the_same_result(name):
    source = textwrap.dedent(PROGRAMS[name])
    assert isinstance(ending_of(compile(source, "program.py", "exec")), str)
    assert_alike(source)


OPERATORS = ["+", "-", "*", "/", "//", "%", "&", "|", "^", "<", "==", "!=", "in", "not in", "and"]
expressions = st.recursive(
    st.sampled_from(["a", "b", "c", "d", "2", "0"]),
    lambda inner: st.one_of(
        st.builds("({}\n{} {})".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("({} {})".format, st.sampled_from(["-", "~", "not"]), inner),
        st.builds("({}).real".format, inner),
        st.builds("c[{}:]".format, inner),
        st.builds("len({})".format, inner),
        st.builds("(lambda v: {})({})".format, inner, inner),
    ),
    max_leaves=6,
)


@given(expressions)
def test_an_expression_gives_the_same_value_or_the_same_error_on_the_same_line(expression):
    assert_alike(f"a, b, c, d = 3, 0.5, [1, 2], 'x'\nresult = {expression}")
