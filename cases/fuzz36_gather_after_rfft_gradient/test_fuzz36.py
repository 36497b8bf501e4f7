import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.signal.rfft|tf.image.rgb_to_hsv", "tf.gather"],
        trigger="rows of the result are gathered, and the gradient is taken",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=2.0"),
]

has_a_gradient = pytest.mark.needs(tf=">=2.2")


@pytest.mark.affects(">=2.0", symptom="TypeError: 'IndexedSlices' object is not subscriptable")
@pytest.mark.parametrize("name", ["rfft", pytest.param("rgb_to_hsv", marks=has_a_gradient)])
def test_gathered_rows_have_the_gradient_of_sliced_ones(repro, name):
    repro.check_gradient(name)


@pytest.mark.control
def test_gathering_first(repro):
    repro.check_gradient(gather_first=True)
