import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/15012",
        area="mixed precision",
        upstream="closed",
        apis=[
            "keras.losses.SparseCategoricalCrossentropy|keras.losses.sparse_categorical_crossentropy"
        ],
        trigger="the predictions are float16 and a label is above 2048, or bfloat16 and above 256",
        ops=["SparseCategoricalCrossentropy()+set_global_policy()"],
    ),
    pytest.mark.needs(tf=">=2.0"),
]


rounded = pytest.mark.affects(">=2.2,<2.7", symptom="prediction has a loss of 20")


@pytest.mark.parametrize(
    ("dtype", "label"),
    [
        pytest.param("float16", 2049, marks=rounded),
        pytest.param("float32", 2049, marks=pytest.mark.control),
    ],
)
def test_label_is_not_rounded(repro, dtype, label):
    repro.check_certain_prediction(dtype, label)
