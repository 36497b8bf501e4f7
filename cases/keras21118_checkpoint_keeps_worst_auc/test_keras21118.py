import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21118",
        area="keras",
        upstream="closed",
        pitfall=True,
        ops=["ModelCheckpoint()+AUC()"],
        apis=["keras.callbacks.ModelCheckpoint", "keras.metrics.AUC"],
        trigger="save_best_only monitors the AUC and mode is left at auto",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


minimized = pytest.mark.affects(">=2.0,<2.19.1", symptom=r"not saved, only \['0\.0\.weights\.h5'\]")


@pytest.mark.parametrize(
    "mode", [pytest.param("auto", marks=minimized), pytest.param("max", marks=pytest.mark.control)]
)
def test_higher_auc_is_saved(repro, mode):
    repro.check_saved_epoch(mode)
