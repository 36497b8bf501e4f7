"""The grid's fixed inputs. Nothing here runs TensorFlow."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfrepro.fuzz.bench import Computed
from tfrepro.fuzz.op_grid.samples import gradient_batches, value_batches
from tfrepro.fuzz.ops import OPS
from tfrepro.fuzz.render import literal, render
from tfrepro.fuzz.setups import Dialect, Execution

SOME = list(OPS.values())[::12]


def samples_of(op, dtype, batches=value_batches):
    return [sample for batch in batches(OPS[op], dtype) for sample in batch]


@pytest.mark.parametrize("op", SOME, ids=lambda op: op.name)
def test_the_inputs_are_the_same_each_time_and_a_batch_has_one_graph(op):
    def texts():
        samples = samples_of(op.name, op.dtypes[0])
        return [render(sample.program, Execution("xla"), Dialect()).prepare for sample in samples]

    assert texts() == texts() != []
    assert max(map(len, texts())) < 10_000  # a large input too fits in a script
    for batch in value_batches(op, op.dtypes[0]):
        shapes = {tuple(given.value.shape for given in sample.program.inputs) for sample in batch}
        assert len(shapes) == 1


def test_every_special_value_meets_every_other():
    pairs = set()
    for sample in samples_of("truediv", "float32"):
        x, y = np.broadcast_arrays(*(given.value for given in sample.program.inputs))
        if sample.kind == "special":
            pairs |= set(zip(map(str, x.flat), map(str, y.flat), strict=True))
    ends = ["inf", "-inf", "0.0", "-0.0"]
    assert {(a, b) for a in ends for b in ends} | {("nan", "0.0")} <= pairs


def test_a_value_that_is_not_defined_costs_only_itself():
    (special,) = [sample for sample in samples_of("floordiv", "int8") if sample.kind == "special"]
    divisors = special.program.inputs[1].value
    assert 127 in divisors
    assert 0 not in divisors


@pytest.mark.parametrize(
    ("op", "dtype"), [("add", "int8"), ("reduce_sum", "float32"), ("matmul", "float16")]
)
def test_one_wrong_element_of_a_large_result_shows(op, dtype):
    (large,) = [sample for sample in samples_of(op, dtype) if sample.kind == "large"]
    assert large.program.inputs[0].value.size > 100_000
    (found,) = [value.copy() for value in large.oracle.expected]
    assert large.oracle.accepts(Computed([found]))
    found.flat[-1] = found.flat[-1] // 2 + 17
    assert large.oracle.fault_in(Computed([found])).kind == "value"


@pytest.mark.parametrize("op", ["pow", "matmul", "conv2d"])
def test_a_gradient_is_checked_by_each_operand(op):
    ordinary = [s for s in samples_of(op, "float64", gradient_batches) if s.kind == "ordinary"]
    assert [sample.program.gradient.source for sample in ordinary] == ["x0", "x1"]
    for sample in ordinary:
        assert not sample.oracle.accepts(Computed([np.zeros_like(sample.oracle.expected[0])]))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    pattern=st.lists(st.integers(-3, 3), min_size=1, max_size=70),
    odd_one=st.none() | st.integers(0, 899),
)
def test_a_repeating_array_is_written_as_it_is(pattern, odd_one):
    value = np.resize(np.array(pattern, "int16"), [30, 30])
    if odd_one is not None:
        value.flat[odd_one] = 9
    np.testing.assert_array_equal(eval(literal(value)), value, strict=True)
