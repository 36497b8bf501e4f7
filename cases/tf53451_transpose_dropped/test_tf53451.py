import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/53451",
    area="optimiser",
    upstream="open",
    ops=["Pad+Transpose"],
    apis=["tf.transpose", "tf.pad"],
    trigger="an empty pad and an identity lie between two transposes",
    when={"mode": "optimiser"},
)


@pytest.mark.affects("==1.9.*", ">=1.12", symptom=r"came back as \(2, 5, 3, 4\)")
@pytest.mark.examples(4)
@example(shape=(2, 3, 4, 5))
@given(shape=st.tuples(*[st.integers(1, 6)] * 4))
def test_transposes_cancel(repro, shape):
    repro.check_round_trip(shape)


@pytest.mark.control
def test_adjacent_transposes_cancel(repro):
    repro.check_round_trip(idle_steps=False)
