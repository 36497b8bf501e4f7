import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/74297",
        area="keras",
        upstream="open",
        change=True,
        ops=["Module()+Dense()"],
        apis=["tf.Module", "keras.Sequential|keras.Model|keras.layers.Dense"],
        trigger="a tf.Module holds a Keras layer or model",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16", symptom="it lists 0 of 2 weights")
@pytest.mark.parametrize("child", ["model", pytest.param("layer", marks=pytest.mark.slow)])
def test_module_lists_the_weights_of_its_child(repro, child):
    repro.check_weights_are_listed(child)


@pytest.mark.control
def test_owner_that_is_a_layer(repro):
    repro.check_weights_are_listed(as_layer=True)
