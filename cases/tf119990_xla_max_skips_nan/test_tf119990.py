import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/119990",
        area="xla",
        upstream="closed",
        ops=["XLA+Max"],
        apis=["tf.reduce_max"],
        trigger="the array holds a NaN",
        when={"mode": "xla", "op": "Max", "if": "isnan(x).any()", "common": True},
    ),
    pytest.mark.needs(tf=["==1.15.*", ">=2.1"]),
]


@pytest.mark.affects("==1.15.*", ">=2.1", symptom=r"the maximum is given as 8\.0")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_is_propagated(repro, dtype):
    repro.check_maximum(dtype)


@pytest.mark.control
def test_nan_selected_explicitly(repro):
    repro.check_maximum(select_nan=True)
