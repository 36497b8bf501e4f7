import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/20168",
        area="keras",
        upstream="merged",
        ops=["Normalization()+load_weights()"],
        apis=["keras.layers.Normalization", "keras.Model.load_weights|keras.models.load_model"],
        trigger="its weights come from a file in the older .h5 format",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.16,<2.17.1", symptom="12 is normalized to 12,")
@pytest.mark.affects(">=2.6,<2.8", when={"whole_model": True}, symptom="12 is normalized to 12,")
@pytest.mark.parametrize("whole_model", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_loaded_statistics_are_used(repro, whole_model):
    repro.check_output(whole_model)


@pytest.mark.control
def test_state_finalized_by_hand(repro):
    repro.check_output(finalize=True)
