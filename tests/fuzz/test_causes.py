"""Grouping findings, and matching them with the corpus. Nothing here runs TensorFlow."""

import ast
from dataclasses import replace

import numpy as np
import pytest
from packaging.version import Version

from tfrepro.corpus.lookup import entries_of
from tfrepro.fuzz.causes import ShrunkFailure, known_as
from tfrepro.fuzz.dtypes import numpy_type
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.oracles import Fault
from tfrepro.fuzz.program import Block, Cond, Gradient, Input, OpCall, Program
from tfrepro.fuzz.render import literal
from tfrepro.fuzz.scripts import tidied
from tfrepro.fuzz.setups import MODES, Execution
from tfrepro.fuzz.shrink import DETAIL, STRUCTURE, shrink
from tfrepro.model.symptom import stable_words

WRONG_VALUE = Fault("value", "got 0 for 1")
SINGULAR = Fault("exception", "InvalidArgumentError: Input is not invertible.")
OPTIMISED = ("function", "session")
SHORT = Fault("exception", "InvalidArgumentError: Input dimension 1 must have length of at least 8")
CASES = entries_of()


def cause(*ops, modes=tuple(MODES), order=0, fault=WRONG_VALUE, dtype="float32"):
    calls = tuple(OpCall(f"t{n}", dtype, OPS[op], ()) for n, op in enumerate(ops))
    program = Program((), calls, (), Gradient("x0", order) if order else None)
    right = tuple(Execution(mode) for mode in MODES if mode not in modes)
    return ShrunkFailure(program, fault, tuple(map(Execution, modes)), right)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (cause("reduce_max"), cause("reduce_min"), True),
        (cause("cumprod", order=1), cause("tanh", "cumprod", order=2), True),
        (cause("relu", "argmin", modes=OPTIMISED), cause("floor", "argmax", modes=OPTIMISED), True),
        (cause("relu", "argmin", modes=OPTIMISED), cause("relu", "add", modes=OPTIMISED), False),
        (cause("cumprod", order=1), cause("cumprod"), False),
        (cause("cumprod"), cause("cumsum"), False),
        (cause("det"), cause("det", fault=SINGULAR), False),
        (cause("abs", modes=["xla"]), cause("abs", modes=["eager"]), False),
    ],
)
def test_findings_are_grouped_by_cause(first, second, same):
    assert first.is_same_as(second) == same


def test_a_telling_message_spares_shrinking_whatever_the_ops():
    def explains(signature):
        fault = Fault("exception", f"ValueError: {signature}", signature)
        return cause("abs", fault=fault).explains(cause("sin").program, fault, Execution("eager"))

    assert explains("Received a shape scalar with unknown")
    assert not explains("Bad shape")


def test_names_and_numbers_do_not_tell_messages_apart():
    assert stable_words("Bad shapes: [2,3] vs. [4] at 'a/b_1'") == stable_words(
        "Bad shapes: [] vs. [1] at 'c'"
    )
    assert stable_words("Bad shapes: [2,3]") != stable_words("Bad axis: [2,3]")


@pytest.mark.parametrize(
    ("finding", "release", "case"),
    [
        (cause("cumprod", order=1), "2.21.0", "tf3862"),
        (cause("cumprod", order=1), "2.22.0", None),  # which fixed it
        (cause("cumprod", order=1, dtype="complex64"), "2.22.0", "fuzz18"),
        (cause("cumprod"), "2.21.0", None),
        (cause("reduce_prod", order=2), "2.21.0", "tf61117"),
        (cause("reduce_prod", order=1), "1.0.1", None),
        (cause("det", order=1, fault=SINGULAR), "2.21.0", "tf122823"),
        (cause("det", order=1, fault=Fault("crash", "SIGSEGV")), "2.21.0", None),
        (cause("tanh", "argmax", modes=OPTIMISED), "2.21.0", "tf118675"),
        (cause("reduce_min", modes=["xla"]), "2.22.0", "tf119990"),
        (cause("reduce_min"), "2.22.0", None),
        (cause("stft", fault=SHORT), "2.22.0", "fuzz24"),  # whose own transform is longer
        (cause("cumprod", order=1, modes=["vectorized"]), "2.21.0", None),
    ],
)
def test_a_finding_is_known_only_where_a_case_says_the_same(finding, release, case):
    assert known_as(finding, Version(release), CASES) == case


def test_shrinking_keeps_a_branch_that_does_not_run_valid():
    inputs = (Input("x0", np.ones([8, 2])), Input("x1", np.ones(2)), Input("x2", np.array(True)))
    widening = Block((OpCall("t3", "float64", OPS["add"], ("x1", "x0")),), "t3")
    program = Program(inputs, (Cond("t4", "float64", "x2", Block((), "x0"), widening),), ("t4",))

    def fails(candidate):
        last = candidate.statements[-1]
        return isinstance(last, Cond) and len(candidate.inputs) == 3

    small = shrink(program, fails, STRUCTURE + DETAIL, most_runs=100)
    assert small.input("x0").value.shape == (1, 1)
    assert small.statements[-1].otherwise.result == "t3"


def test_a_long_array_stays_dense_and_unchanged():
    text = f"x = f({literal(np.arange(60.0).reshape(3, 20) - 30)}, {literal(np.arange(3))})\n"
    tidy = tidied(text)
    assert ast.dump(ast.parse(tidy)) == ast.dump(ast.parse(text))
    assert 4 < len(tidy.splitlines()) < 15


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64"])
def test_a_script_keeps_the_sign_of_a_zero(dtype):
    assert "[-0.0]" in literal(np.array([-0.0], numpy_type(dtype)))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "complex64", "bool", "string"])
@pytest.mark.parametrize("size", [2, 40])
def test_tidying_keeps_a_script_s_meaning(dtype, size):
    values = [b"a b c d"] if dtype == "string" else [0.5, -3, np.inf]
    values = values[:2] if dtype == "complex64" else values
    value = np.resize(np.array(values, numpy_type(dtype)), size)
    value[-1] = b"" if dtype == "string" else 0
    text = f'x = f({literal(value)})\ny = g(x, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], "VALID")\n'
    assert ast.dump(ast.parse(tidied(text))) == ast.dump(ast.parse(text))


def lone(op, *operands, **how):
    inputs = tuple(Input(f"x{number}", value) for number, value in enumerate(operands))
    call = OpCall("y", inputs[0].dtype, OPS[op], tuple(given.name for given in inputs))
    found = cause(op, **how)
    return replace(found, program=replace(found.program, inputs=inputs, statements=(call,)))


@pytest.mark.parametrize(
    ("found", "case"),
    [
        (lone("reduce_min", np.float32([1, np.nan]), modes=["xla"]), "tf119990"),
        (lone("reduce_max", np.float32([1, 2]), modes=["xla"]), None),  # its trigger is not met
        (lone("pow", np.float32([-1]), np.float32([3]), modes=["xla"]), None),  # tf57744 has a log
        (lone("add", np.int32([1]), np.int32([1]), dtype="int32"), None),  # fuzz37's is sparse
        (lone("det", np.eye(2, dtype="complex64"), order=1), None),  # tf122823 raises an error
        (lone("resize_nearest", np.ones([1, 2, 2, 1], "int32"), modes=["xla"]), None),
        (lone("zeta", np.float32([2]), np.float32([np.inf])), None),  # tf121501 needs a GPU
    ],
)
def test_a_lone_op_is_held_against_all_that_a_case_states(found, case):
    assert known_as(found, Version("2.21.0"), CASES) == case
