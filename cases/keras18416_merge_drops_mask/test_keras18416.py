import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/18416",
        area="keras",
        upstream="closed",
        ops=["Masking()+Add()", "mask_zero()+Add()"],
        apis=[
            "keras.layers.Add|keras.layers.Maximum",
            "keras.layers.Masking|keras.layers.Embedding",
        ],
        trigger="the merged inputs have masks",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects("==2.16.1", symptom="the mean after (Add is 4|Maximum is 2),")
@pytest.mark.parametrize(
    ("name", "expected"), [("Add", 6), pytest.param("Maximum", 3, marks=pytest.mark.slow)]
)
def test_mask_survives_the_merge(repro, name, expected):
    repro.check_mean_skips_padding(name, expected)


@pytest.mark.control
def test_mask_passed_as_an_argument(repro):
    repro.check_mean_skips_padding(pass_mask=True)
