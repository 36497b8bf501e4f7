import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/61363",
        area="keras",
        upstream="closed",
        apis=["keras.Input|keras.layers.Input"],
        trigger="many sums of symbolic tensors are written with +",
    ),
    pytest.mark.needs(tf=">=1.4"),
]


@pytest.mark.affects(">=2.13,<2.16", symptom=r"a sum went from \d+ to \d+ calls")
@pytest.mark.examples(1)
@example(sums=150)
@given(sums=st.integers(30, 200))
def test_late_sum_costs_what_an_early_one_does(repro, sums):
    repro.check_cost_is_constant(sums)


@pytest.mark.control
def test_add_layer(repro):
    repro.check_cost_is_constant(sums=30, use_layer=True)
