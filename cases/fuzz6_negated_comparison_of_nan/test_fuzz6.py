import pytest
from hypothesis import example, given

from tfrepro.fuzz.strategies import shapes, tensors

pytestmark = pytest.mark.report(
    None,
    area="optimiser",
    ops=["LogicalNot+Greater"],
    apis=["tf.logical_not"],
    trigger="a negated comparison meets a NaN",
    when={
        "mode": "optimiser",
        "op": "Greater|GreaterEqual|Less|LessEqual>LogicalNot",
        "if": "isnan(x).any()",
        "common": True,
    },
)


@pytest.mark.affects(">=1.9", symptom=r"got .*nan.* for")
@pytest.mark.examples(4)
@example(values=[float("nan"), 2.0])
@given(values=tensors("float32", shapes(1, 2)))
def test_the_guard_stops_nan(repro, values):
    repro.check_guard(values)


@pytest.mark.control
def test_branches_swapped(repro):
    repro.check_guard(swap_branches=True)
