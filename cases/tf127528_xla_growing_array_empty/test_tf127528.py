import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/127528",
        area="xla",
        upstream="closed",
        ops=["XLA+dynamic_size()+TensorListSetItem"],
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
    ],
)
@pytest.mark.examples(3)
@example(steps=3)
@given(steps=st.integers(2, 8))
def test_array_grows_or_is_refused(repro, size, steps):
    repro.check_copy(size, steps)


@pytest.mark.control
def test_array_created_at_its_final_size(repro):
    repro.check_copy(size=3, steps=3)
