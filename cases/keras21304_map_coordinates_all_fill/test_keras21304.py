import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/21304",
        area="keras",
        upstream="merged",
        ops=["map_coordinates()+GatherNd"],
        apis=["keras.ops.image.map_coordinates"],
        trigger='fill_mode is "constant", and some point lies outside the image',
    ),
    pytest.mark.needs(tf=">=2.16"),
]


@pytest.mark.affects(">=2.18.1,<2.19.1", symptom=r"the samples are \[0.0, 0.0, 0.0\]")
@pytest.mark.parametrize("order", [1, pytest.param(0, marks=pytest.mark.slow)])
def test_points_inside_keep_their_values(repro, order):
    repro.check_only_outside_is_filled(order)


@pytest.mark.control
def test_image_padded_first(repro):
    repro.check_only_outside_is_filled(pad=True)
