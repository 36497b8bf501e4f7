import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/75196",
        area="keras",
        upstream="open",
        change=True,
        apis=["keras.callbacks.ModelCheckpoint|keras.Model.save_weights"],
        trigger="weights are saved under a name that does not end in .weights.h5",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16", symptom=r"ValueError: .*must end in `\.weights\.h5`")
@pytest.mark.parametrize(("name", "by_callback"), [("cp.ckpt", True), ("weights.h5", False)])
def test_weights_are_saved_under_any_name(repro, name, by_callback):
    repro.check_weights_return(name, by_callback)


@pytest.mark.control
def test_name_with_the_new_extension(repro):
    repro.check_weights_return("cp.weights.h5")
