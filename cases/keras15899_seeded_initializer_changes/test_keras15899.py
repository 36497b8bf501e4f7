import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/15899",
        area="random",
        upstream="closed",
        change=True,
        ops=["RandomNormal()"],
        apis=["keras.initializers.RandomNormal"],
        trigger="a program relies on the numbers that a seeded initializer gives",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.7,<2.10", symptom=r"seed 1 draws -?\d")
@pytest.mark.parametrize("stddev", [0.05, pytest.param(1.0, marks=pytest.mark.slow)])
def test_seed_gives_the_same_numbers(repro, stddev):
    repro.check_numbers(stddev)


@pytest.mark.control
def test_initializer_of_tensorflow_itself(repro):
    repro.check_numbers(from_keras=False)
