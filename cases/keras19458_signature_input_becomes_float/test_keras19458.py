import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19458",
        area="saved model",
        upstream="closed",
        apis=["tf.saved_model.save", "keras.Input|keras.layers.Input"],
        trigger="an input of the model is not float32, and no signature is given",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.17.1", symptom="the signature takes float32")
@pytest.mark.parametrize("dtype", ["int32", pytest.param("string", marks=pytest.mark.slow)])
def test_signature_has_the_type_of_the_input(repro, dtype):
    repro.check_input_type(dtype)


@pytest.mark.control
def test_signature_given_explicitly(repro):
    repro.check_input_type(own_signature=True)
