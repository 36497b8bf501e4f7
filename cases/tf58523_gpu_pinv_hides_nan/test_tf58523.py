import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/58523",
        area="math",
        upstream="closed",
        apis=["tf.linalg.pinv"],
        trigger="it runs on a GPU, and one matrix of several holds NaNs",
        when={"op": "Svd", "inside": "pinv", "if": "prod(shapes[0][:-2]) > 1 and isnan(x).any()"},
    ),
    pytest.mark.needs(tf=">=2.6"),  # before that, the CPU gives zeros too
]


@pytest.mark.affects(symptom=r"the pseudo-inverse of NaNs is \[\[-?0\.0, -?0\.0\]", device="gpu")
@pytest.mark.examples(3)
@example(sound=1)
@given(sound=st.integers(2, 40))
def test_nan_is_propagated(repro, device, sound):
    repro.check_inverses(device, sound)


@pytest.mark.control
def test_nans_added_afterwards(repro, device):
    repro.check_inverses(device, add_nans=True)
