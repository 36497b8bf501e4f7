import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/18398",
        area="saved model",
        upstream="closed",
        ops=["Checkpoint()+Model()+SaveV2"],
        apis=["tf.train.Checkpoint", "keras.Model|keras.layers.Layer"],
        trigger="a subclassed model or layer keeps its layers in a list or a dict",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16", symptom=r"the restored weight is 1\.0")
@pytest.mark.parametrize("container", ["list", pytest.param("dict", marks=pytest.mark.slow)])
def test_layers_in_a_container_are_restored(repro, container):
    repro.check_restored(container)


@pytest.mark.control
def test_layer_with_its_own_attribute(repro):
    repro.check_restored(own_attribute=True)
