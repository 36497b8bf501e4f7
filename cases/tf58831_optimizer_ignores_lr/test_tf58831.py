import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/58831",
        area="keras",
        upstream="closed",
        change=True,
        apis=["keras.optimizers.Adam|keras.optimizers.SGD|keras.optimizers.RMSprop"],
        trigger="the learning rate is given as lr=",
        logs=["`lr` is deprecated"],
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.11,<2.16", symptom=r"the step is 0\.0(01|10) for")
@pytest.mark.affects(">=2.16", symptom=r"ValueError: Argument\(s\) not recognized: \{'lr'")
@pytest.mark.parametrize("optimizer", ["Adam", pytest.param("SGD", marks=pytest.mark.slow)])
def test_lr_sets_the_rate(repro, optimizer):
    repro.check_first_step(optimizer)


@pytest.mark.control
def test_learning_rate_in_full(repro):
    repro.check_first_step(keyword="learning_rate")
