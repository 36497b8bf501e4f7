import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/22192",
        area="keras",
        upstream="merged",
        ops=["segmentation_masks()"],
        apis=[
            "keras.layers.Resizing|keras.layers.RandomRotation|keras.layers.RandomZoom|"
            "keras.layers.RandomTranslation"
        ],
        trigger="the input is a dict with segmentation_masks",
    ),
    pytest.mark.needs(tf=">=2.18"),
]


@pytest.mark.affects(">=2.18,<2.22", symptom="2 labels became")
@pytest.mark.parametrize(
    "name", ["Resizing", pytest.param("RandomRotation", marks=pytest.mark.slow)]
)
def test_masks_keep_their_labels(repro, name):
    repro.check_labels_survive(name)


@pytest.mark.control
def test_nearest_interpolation(repro):
    repro.check_labels_survive(interpolation="nearest")
