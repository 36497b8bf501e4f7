import pytest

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


@pytest.mark.affects(">=2.4,<2.22", symptom=r"the weights have 0\.[1-4]\d of Glorot's spread")
@pytest.mark.parametrize("sizes", [(64, 4, 16), pytest.param((512, 8, 64), marks=pytest.mark.slow)])
def test_projection_starts_as_a_dense_layer_would(repro, sizes):
    repro.check_spread(*sizes)


@pytest.mark.control
def test_initializer_of_fixed_spread(repro):
    repro.check_spread(fixed=True)
