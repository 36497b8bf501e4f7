import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19820",
        area="keras",
        upstream="closed",
        ops=["activity_regularizer()+load_model()"],
        apis=["keras.models.load_model"],
        trigger="a Dense layer has an activity_regularizer",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


dropped = pytest.mark.affects("==2.16.1", symptom=r"penalties are \[\]")


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("activity_regularizer", marks=dropped),
        pytest.param("kernel_regularizer", marks=pytest.mark.control),
    ],
)
def test_loaded_model_keeps_its_penalty(repro, kind):
    repro.check_penalty(kind)
