import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/7755", area="start-up"
)

# A second run takes under 1 ms, so a ratio alone would call every release affected.
SLOW_START = {"factor": 10, "floor": 5.0}


@pytest.mark.examples(5)
@example(depth=5, width=50, train=True)
@given(depth=st.integers(0, 3), width=st.integers(1, 64), train=st.just(False))
def test_initial_values(repro, depth, width, train):
    values, loss = repro.initial_state(depth, width, train)

    trained = 4 + 4 * depth
    assert len(values) == (3 * trained + 2 if train else trained)  # Adam: 2 slots each, 2 powers
    assert values["input/weights"].shape == (784, width)
    for name, value in values.items():
        start = {"scale": 1, "beta1_power": 0.9, "beta2_power": 0.999}.get(name.split("/")[-1], 0)
        np.testing.assert_allclose(value, start, rtol=1e-6, err_msg=name)
    assert loss == pytest.approx(math.log(10), rel=1e-5)  # ten equal logits


def test_first_run_is_prompt(repro, expect):
    """Clean on a CPU, which has nothing to compile: it does not show the reported 32 s."""
    expect.no_slow_start(repro.initializer.workload(), **SLOW_START)


@pytest.mark.parametrize(("dimension", "size"), [("depth", 2), ("width", 50)])
def test_cost_is_linear(repro, expect, dimension, size):
    model = {"depth": 2, "train": False}
    large = repro.start_up.workload(**model | {dimension: 4 * size})
    small = repro.start_up.workload(**model | {dimension: size})
    expect.not_slower(large, than=small, factor=8)  # linear gives at most 4, quadratic 16
