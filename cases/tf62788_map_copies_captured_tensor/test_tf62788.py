import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/62788",
        area="data",
        upstream="open",
        apis=["tf.data.Dataset.map"],
        trigger="the mapped function refers to a large eager tensor",
    ),
    pytest.mark.needs(tf=">=2.0", device="cpu"),
]


@pytest.mark.affects(">=2.0", symptom=r"the memory of [\d.]+ more tables")
@pytest.mark.parametrize("maps", [2, pytest.param(5, marks=pytest.mark.slow)])
def test_captured_tensor_is_shared(repro, maps):
    repro.check_copies(maps)


@pytest.mark.control
def test_captured_variable_is_shared(repro):
    repro.check_copies(in_variable=True)
