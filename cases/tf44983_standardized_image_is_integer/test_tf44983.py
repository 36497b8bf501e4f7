import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/44983",
        area="image",
        upstream="closed",
        ops=["per_image_standardization()+Cast"],
        apis=["tf.image.per_image_standardization"],
        trigger="the image has an integer type",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    ">=2.0,<2.5", symptom="the result is uint", when={"dtype": ["uint8", "uint16"]}
)
@pytest.mark.parametrize(
    "dtype",
    [
        "uint8",
        pytest.param("uint16", marks=pytest.mark.slow),
        pytest.param("float32", marks=pytest.mark.control),
    ],
)
def test_image_gets_mean_0_and_variance_1(repro, dtype):
    repro.check_standardized(dtype)
