import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/60472",
        area="xla",
        upstream="open",
        ops=["XLA+Where+TensorListConcatV2"],
        apis=["tf.where", "tf.TensorArray"],
        trigger="a loop writes a slice of a tensor whose length depends on the data",
        when={"mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.8"),
]


@pytest.mark.affects(">=2.8,<2.22", symptom=r"the result is \[7, 7, \d+, ")
@pytest.mark.examples(3)
@example(matches=2, zeros=2)
@given(matches=st.integers(1, 6), zeros=st.integers(0, 6))
def test_result_has_no_padding(repro, matches, zeros):
    repro.check_length([7] + [1] * matches + [0] * zeros)


@pytest.mark.control
def test_result_cut_to_the_count(repro):
    repro.check_length(trim=True)
