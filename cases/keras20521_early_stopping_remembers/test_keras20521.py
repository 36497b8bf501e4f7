import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20521",
        area="keras",
        upstream="closed",
        apis=["keras.callbacks.EarlyStopping"],
        trigger="one instance is given to several calls of fit",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.18.1", ">=2.19.1,<2.22", symptom="the run towards 10 stopped after")
@pytest.mark.parametrize("patience", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_second_run_starts_afresh(repro, patience):
    repro.check_second_run(patience)


@pytest.mark.control
def test_new_callback_for_each_run(repro):
    repro.check_second_run(reuse=False)
