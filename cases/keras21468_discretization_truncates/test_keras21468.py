import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21468",
        area="keras",
        upstream="closed",
        ops=["Discretization()"],
        apis=["keras.layers.Discretization"],
        trigger="it gets fractions in a graph, such as that of predict",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.16,<2.21", symptom=r"the bins are \[\[0, 0, 0, 3\]\]")
@pytest.mark.parametrize("mode", ["predict", pytest.param("function", marks=pytest.mark.slow)])
def test_bins_in_a_graph_equal_numpy(repro, mode):
    repro.check_bins(mode)


@pytest.mark.control
def test_layer_of_float32(repro):
    repro.check_bins(dtype="float32")
