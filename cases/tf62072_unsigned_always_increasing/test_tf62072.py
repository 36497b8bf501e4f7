import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/62072",
        area="math",
        upstream="closed",
        ops=["is_non_decreasing()+Sub", "is_strictly_increasing()+Sub"],
        apis=["tf.math.is_non_decreasing|tf.math.is_strictly_increasing"],
        trigger="the values are unsigned integers",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0,<2.16", symptom=r"is True for \[1, 200, 3\]")
@pytest.mark.parametrize(
    "function",
    ["is_non_decreasing", pytest.param("is_strictly_increasing", marks=pytest.mark.slow)],
)
def test_decrease_is_seen(repro, function):
    repro.check_decrease_is_seen(function)


@pytest.mark.control
def test_cast_to_int32_first(repro):
    repro.check_decrease_is_seen(widen=True)
