import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/23286",
        area="keras",
        upstream="merged",
        ops=["Huber()+load_model()"],
        apis=["keras.losses.Huber|keras.losses.CosineSimilarity"],
        trigger="a model with that loss is saved and loaded, and delta or axis is not the default",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


forgotten = pytest.mark.affects(">=2.16,<2.22", symptom=r"and its copy gives (2\.500|-0\.497)")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        pytest.param("Huber", {"delta": 2.0}, marks=forgotten, id="delta"),
        pytest.param(
            "CosineSimilarity", {"axis": 0}, marks=[forgotten, pytest.mark.slow], id="axis"
        ),
        pytest.param("Huber", {"reduction": "sum"}, marks=pytest.mark.control, id="reduction"),
    ],
)
def test_config_keeps_the_option(repro, name, options):
    repro.check_round_trip(name, **options)
