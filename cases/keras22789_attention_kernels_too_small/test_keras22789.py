import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/22789",
        area="keras",
        upstream="merged",
        ops=["MultiHeadAttention()+Einsum"],
        apis=["keras.layers.MultiHeadAttention|keras.layers.EinsumDense"],
        trigger="a kernel of rank 3 gets an initializer such as the default Glorot",
    ),
    pytest.mark.needs(tf=">=2.4"),
]


# At least 1024 weights, so that chance cannot move their spread by a tenth.
@pytest.mark.affects(">=2.4,<2.22", symptom=r"the weights have 0\.[1-4]\d of Glorot's spread")
@pytest.mark.examples(3)
@example(width=64, heads=4, key_dim=16)
@given(width=st.integers(32, 64), heads=st.integers(2, 4), key_dim=st.integers(16, 32))
def test_projection_starts_as_a_dense_layer_would(repro, width, heads, key_dim):
    repro.check_spread(width, heads, key_dim)


@pytest.mark.control
def test_initializer_of_fixed_spread(repro):
    repro.check_spread(fixed=True)
