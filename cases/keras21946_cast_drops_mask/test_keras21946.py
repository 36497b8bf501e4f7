import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/21946",
        area="keras",
        upstream="merged",
        ops=[
            "Masking()+float64()",
            "Masking()+mixed_precision()",
            "mask_zero()+float64()",
            "mask_zero()+mixed_precision()",
        ],
        apis=["keras.layers.Masking|keras.layers.Embedding"],
        trigger="the masked tensor goes to a layer of another float dtype",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.22", symptom="the mean of 2, 4 and padding is 2")
@pytest.mark.parametrize("dtype", ["float64", pytest.param("float16", marks=pytest.mark.slow)])
def test_mask_survives_the_cast(repro, dtype):
    repro.check_mean_skips_padding(dtype)


@pytest.mark.control
def test_layers_of_one_dtype(repro):
    repro.check_mean_skips_padding("float32")
