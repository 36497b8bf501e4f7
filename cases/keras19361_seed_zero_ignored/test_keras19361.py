import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19361",
        area="keras",
        upstream="closed",
        ops=["initializers()+seed()"],
        apis=[
            "keras.initializers.RandomNormal|keras.initializers.RandomUniform|"
            "keras.initializers.GlorotUniform"
        ],
        trigger="the seed is 0",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects("==2.16.1", symptom="two initializers with seed=0 differ")
@pytest.mark.parametrize(
    "name", ["RandomNormal", pytest.param("GlorotUniform", marks=pytest.mark.slow)]
)
def test_zero_is_a_seed(repro, name):
    repro.check_seed_repeats(name)


@pytest.mark.control
def test_seed_of_one(repro):
    repro.check_seed_repeats(seed=1)
