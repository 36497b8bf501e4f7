import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/127022",
        area="data",
        upstream="open",
        apis=["tf.data.experimental.enable_debug_mode", "tf.data.Dataset.from_generator"],
        trigger="the garbage collector runs between two elements",
    ),
    pytest.mark.needs(tf=">=2.9"),  # before that, no generator works in debug mode
]


@pytest.mark.affects(">=2.9", symptom="Could not find callback with key=pyfunc")
@pytest.mark.parametrize("collect_after", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_generator_survives_a_collection(repro, collect_after):
    assert repro.read_all(collect_after=collect_after) == [0, 1, 2]


@pytest.mark.control
def test_without_debug_mode(repro):
    assert repro.read_all(debug=False) == [0, 1, 2]
