import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/127528",
        area="xla",
        upstream="closed",
        ops=["XLA+TensorArray()+TensorListSetItem"],
        apis=["tf.TensorArray"],
        trigger="an array with dynamic_size=True is written past its first size",
        when={"mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.parametrize(
    "size",
    [
        pytest.param(0, marks=pytest.mark.affects(">=2.17", symptom=r"the array holds \[\]")),
        pytest.param(1, marks=pytest.mark.affects(">=2.13", symptom=r"the array holds \[3\]")),
        pytest.param(3, marks=pytest.mark.control),
    ],
)
def test_array_grows_or_is_refused(repro, size):
    repro.check_copy(size)
