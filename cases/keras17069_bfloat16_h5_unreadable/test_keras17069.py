import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/17069",
        area="mixed precision",
        upstream="open",
        apis=["keras.models.load_model"],
        trigger="the file is in the older .h5 format and a layer has bfloat16 weights",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


unreadable = [
    pytest.mark.affects(">=2.0,<2.5", symptom="TypeError: data type .bfloat16. not understood"),
    pytest.mark.affects(">=2.5", symptom="ValueError: No cast function available"),
]


@pytest.mark.parametrize(
    "dtype",
    [
        pytest.param("bfloat16", marks=unreadable),
        pytest.param("float32", marks=pytest.mark.control),
    ],
)
def test_saved_weights_load(repro, dtype):
    repro.check_round_trip(dtype)
