import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/18709",
        area="saved model",
        upstream="closed",
        change=True,
        apis=["keras.models.load_model"],
        trigger="the path is a SavedModel folder",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    ">=2.16", symptom="ValueError: File format not supported.*Keras 3 only supports"
)
@pytest.mark.parametrize("width", [2, pytest.param(5, marks=pytest.mark.slow)])
def test_keras_loads_a_saved_model(repro, width):
    repro.check_round_trip(width)


@pytest.mark.control
def test_loaded_by_tensorflow(repro):
    repro.check_round_trip(loader="tensorflow")
