import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/58077",
        area="optimiser",
        upstream="closed",
        apis=["keras.layers.LayerNormalization"],
        trigger="oneDNN is on, and a layer normalizes over more than one axis",
        when={"mode": "optimiser"},
    ),
    # With oneDNN, 2.5 and 2.6 get this layer wrong in another way, with or without the remapper.
    pytest.mark.needs(tf=">=2.7", device="cpu"),
    pytest.mark.env(TF_ENABLE_ONEDNN_OPTS="1"),
]


@pytest.mark.affects(">=2.9,<2.16", symptom="(?s)InvalidArgumentError: .*scale must be 1D tensor")
@pytest.mark.examples(3)
@example(shape=(3, 24))
@given(shape=st.tuples(st.integers(2, 6), st.integers(2, 24)))
def test_two_axes_are_normalized(repro, shape):
    repro.check_normalized(shape)


@pytest.mark.control
def test_without_the_remapper(repro):
    repro.check_normalized(remap=False)
