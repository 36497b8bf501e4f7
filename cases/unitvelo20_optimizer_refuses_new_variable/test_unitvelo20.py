import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/StatBiomed/UniTVelo/issues/20",
        area="keras",
        upstream="closed",
        change=True,
        apis=["keras.optimizers.Adam|keras.optimizers.SGD|keras.optimizers.RMSprop"],
        trigger="one optimizer is applied to different variables in turn",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    ">=2.11,<2.16", symptom="(?s)KeyError: .*The optimizer cannot recognize variable"
)
@pytest.mark.affects(">=2.16", symptom="ValueError: Unknown variable")
@pytest.mark.parametrize("parts", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_one_optimizer_trains_parts_in_turn(repro, parts):
    repro.check_parts_in_turn(parts)


@pytest.mark.control
def test_an_optimizer_for_each_part(repro):
    repro.check_parts_in_turn(shared=False)
