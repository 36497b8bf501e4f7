import pytest

pytestmark = pytest.mark.report(
    None,
    area="optimiser",
    ops=["Asin+Min"],
    apis=["tf.asin|tf.acos", "tf.reduce_min|tf.reduce_max"],
    trigger="an element lies beyond 1 or -1",
    when={"mode": "optimiser", "op": "Asin>Min", "if": "(x > 1).any()"},
)


@pytest.mark.affects(">=2.4", symptom="the minimum is given as")
@pytest.mark.parametrize("values", [(2.0, 1.0), (0.5, 3.0, 0.0)], ids=["first", "middle"])
def test_nan_is_propagated(repro, values):
    repro.check_minimum(values)


@pytest.mark.control
def test_nan_selected_explicitly(repro):
    repro.check_minimum(select_nan=True)
