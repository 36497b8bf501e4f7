import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/22530",
        area="math",
        upstream="closed",
        apis=["tf.range"],
        trigger="a float32 step is added many times",
    ),
    pytest.mark.needs(device="cpu"),
]


@pytest.mark.affects("<2.12", symptom=r"the last of 95 is 379\.000")
@pytest.mark.parametrize("fed", [False, True], ids=["constant", "fed"])
def test_range_stays_below_its_limit(repro, fed):
    repro.check_range(fed=fed)


@pytest.mark.control
def test_scaled_integers(repro):
    repro.check_range(from_integers=True)
