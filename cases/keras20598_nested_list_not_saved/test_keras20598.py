import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20598",
        area="keras",
        upstream="open",
        apis=["keras.Model.save|keras.Model.save_weights"],
        trigger="a custom layer keeps its layers in a list of lists",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


skipped = pytest.mark.affects(">=2.12,<2.22", symptom="a weight of 7 was loaded as 0")


@pytest.mark.parametrize(
    "depth",
    [
        pytest.param(2, marks=skipped),
        pytest.param(3, marks=[skipped, pytest.mark.slow]),
        pytest.param(1, marks=pytest.mark.control),
    ],
)
def test_nested_layer_is_restored(repro, depth):
    repro.check_restored(depth)
