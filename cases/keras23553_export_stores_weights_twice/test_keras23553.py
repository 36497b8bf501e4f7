import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/23553",
        area="saved model",
        upstream="open",
        apis=["keras.Model.export|keras.export.ExportArchive"],
        trigger="a model with weights is exported as a SavedModel",
    ),
    pytest.mark.needs(tf=">=2.12"),
]


@pytest.mark.affects(">=2.16,<2.22", symptom="the kernel is stored 2 times")
@pytest.mark.parametrize(("inputs", "units"), [(5, 3), pytest.param(1, 8, marks=pytest.mark.slow)])
def test_each_weight_is_stored_once(repro, inputs, units):
    repro.check_stored_once(inputs, units)


@pytest.mark.control
def test_saved_by_tensorflow(repro):
    repro.check_stored_once(export=False)
