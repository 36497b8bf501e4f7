import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        ops=["ResizeBilinearGrad"],
        apis=["tf.image.resize|tf.compat.v1.image.resize_bilinear"],
        trigger="a bilinear resize is differentiated twice",
        when={"order": 2},
    ),
    pytest.mark.needs(tf=">=1.3"),
]


@pytest.mark.affects(">=2.18", symptom=r"got 2\.0 for")
@pytest.mark.parametrize("side", [2, 3])
def test_a_resize_counts_in_the_second_derivative(repro, side):
    repro.check_second_derivative(side)


@pytest.mark.control
def test_resize_written_as_tile(repro):
    repro.check_second_derivative(tile=True)
