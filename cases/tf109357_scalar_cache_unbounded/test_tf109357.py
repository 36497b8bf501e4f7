import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/pull/109357",
        area="eager",
        upstream="closed",
        apis=["tf.constant|tf.convert_to_tensor"],
        trigger="a loop converts a new Python number in each step",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0,<2.22", symptom=r"(\d+) of \1 numbers are still held")
@pytest.mark.parametrize("count", [5000, pytest.param(100000, marks=pytest.mark.slow)])
def test_converted_numbers_are_released(repro, count):
    repro.check_numbers_are_released(count)


@pytest.mark.control
def test_converted_arrays_are_released(repro):
    repro.check_numbers_are_released(as_arrays=True)
