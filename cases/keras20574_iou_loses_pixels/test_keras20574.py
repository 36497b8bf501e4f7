import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20574",
        area="keras",
        upstream="closed",
        ops=["MeanIoU()"],
        apis=["keras.metrics.MeanIoU"],
        trigger="a cell of the confusion matrix passes 16.8 million pixels",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


rounded = pytest.mark.affects(">=2.5,<2.18.1", symptom="0 of the last 3 pixels were counted")


@pytest.mark.parametrize(
    "earlier",
    [
        pytest.param(2**24, marks=rounded),
        pytest.param(2**28, marks=[rounded, pytest.mark.slow]),
        pytest.param(2**23, marks=pytest.mark.control),
    ],
)
def test_every_pixel_is_counted(repro, earlier):
    repro.check_count(earlier)
