import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/16163",
        area="data",
        upstream="closed",
        ops=["GeneratorDataset"],
        apis=["tf.data.Dataset.from_generator", "tf.compat.v1.Session"],
        trigger="a Session closes before the generator ends",
        finding="leak: generators",
    ),
    pytest.mark.needs(tf=">=1.4"),
]


@pytest.mark.affects(">=1.4,<1.7", "==2.1.*", symptom="generators are still alive")
@pytest.mark.parametrize("sessions", [4, pytest.param(12, marks=pytest.mark.slow)])
def test_closing_releases_the_generator(repro, sessions):
    repro.check_released(sessions)


@pytest.mark.control
def test_exhausted_generator(repro):
    repro.check_released(sessions=3, exhaust=True)
