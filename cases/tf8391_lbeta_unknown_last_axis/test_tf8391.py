import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/8391",
    area="shapes",
    upstream="closed",
    apis=["tf.math.lbeta"],
    trigger="the last axis has an unknown length",
    when={"mode": "graph"},
)


@pytest.mark.affects("<1.1", symptom="ValueError: .*[Ss]queeze")
@pytest.mark.examples(4)
@example(batch=[2, 3], length=2)
@given(batch=st.lists(st.integers(2, 4), min_size=1, max_size=3), length=st.integers(2, 6))
def test_last_axis_may_be_unknown(repro, batch, length):
    repro.check_lbeta(batch, length)


@pytest.mark.control
def test_definition_with_lgamma(repro):
    repro.check_lbeta(by_definition=True)
