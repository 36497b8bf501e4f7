import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/33641",
        area="saved model",
        upstream="closed",
        apis=["keras.models.load_model"],
        trigger="a model with named outputs is loaded from a SavedModel",
    ),
    pytest.mark.needs(tf=">=1.15,<2.16"),
]


@pytest.mark.affects(">=1.15,<2.1", symptom="named.*output_1")
@pytest.mark.parametrize(
    "names", [["price"], pytest.param(["price", "age"], marks=pytest.mark.slow)], ids="-".join
)
def test_names_survive_saving(repro, names):
    repro.check_names(names)


@pytest.mark.control
def test_names_survive_the_config(repro):
    repro.check_names(["price", "age"], saved_model=False)
