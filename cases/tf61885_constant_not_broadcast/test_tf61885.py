import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/61885",
        area="optimiser",
        upstream="closed",
        apis=["tf.nn.bias_add"],
        trigger="constants of shape [1] are added after it",
        when={"mode": "optimiser"},
    ),
    pytest.mark.needs(tf=">=1.14"),
]


# From 2.9 oneDNN is on by default for some CPUs, and its kernel rejects the short bias.
@pytest.mark.affects(">=2.1,<2.9", symptom=r"got \[\[114\.0, 104\.0\]\]")
@pytest.mark.affects(">=2.9", symptom=r"got \[\[114\.0, 104\.0\]\]|Must provide as many biases")
@pytest.mark.examples(3)
@example(columns=2)
@given(columns=st.integers(1, 16))
def test_constants_reach_every_column(repro, columns):
    repro.check_sum(columns)


@pytest.mark.control
def test_constants_of_full_width(repro):
    repro.check_sum(full_width=True)
