import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/32944",
    area="optimiser",
    upstream="closed",
    apis=["tf.constant", "tf.compat.v1.Session"],
    trigger="a Session runs several equal constants that are purely imaginary",
    when={"mode": "optimiser"},
)


@pytest.mark.affects(">=1.14,<2.1", symptom=r"gives \[0j, 0j, 0j\]")
@pytest.mark.parametrize("dtype", ["complex128", "complex64"])
@pytest.mark.examples(3)
@example(size=100, runs=6)
@given(size=st.integers(3, 300), runs=st.integers(4, 10))
def test_every_run_gives_the_constant(repro, dtype, size, runs):
    repro.fetch_repeatedly(size, runs, dtype)


@pytest.mark.control
def test_every_run_gives_the_fed_array(repro):
    repro.fetch_repeatedly(fed=True)
