import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/102043",
        area="xla",
        upstream="open",
        apis=["tf.reduce_mean"],
        trigger="the sum of int32 values does not fit in int32",
        when={
            "mode": "xla",
            "op": "Mean",
            "if": "dtype == 'int32' and abs(x.sum(dtype=float)) >= 2**31",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@st.composite
def copies_whose_sum_overflows(draw):
    count = draw(st.integers(2, 3000))
    return draw(st.integers(2**31 // count + 1, 2**31 - 1)), count


@pytest.mark.affects(">=2.5,<2.22", symptom=r"the mean is -147483648$")
@pytest.mark.examples(3)
@example(copies=(2 * 10**9, 2))
@given(copies=copies_whose_sum_overflows())
def test_mean_of_equal_values(repro, copies):
    repro.check_mean(*copies)


@pytest.mark.control
def test_widened_first(repro):
    repro.check_mean(widen=True)
