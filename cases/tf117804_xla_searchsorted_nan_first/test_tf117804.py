import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/117804",
        area="xla",
        upstream="closed",
        ops=["XLA+UpperBound"],
        apis=["tf.searchsorted"],
        trigger="a NaN is searched for on the right side",
        when={"mode": "xla", "op": "UpperBound", "if": "isnan(y).any()"},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5,<2.22", symptom=r"the positions are \[0, 2\]")
@pytest.mark.parametrize("length", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_nan_goes_last(repro, length):
    repro.check_position(length)


@pytest.mark.control
def test_nan_replaced_with_infinity(repro):
    repro.check_position(replace_nan=True)
