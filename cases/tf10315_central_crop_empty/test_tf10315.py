import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/10315",
    area="image",
    upstream="closed",
    apis=["tf.image.central_crop"],
    trigger="2 / (1 - fraction) is no whole number",
    when={"op": "Slice", "inside": "central_crop"},
)


@pytest.mark.affects("<1.4", symptom=r"kept \d+x\d+, not")
@pytest.mark.examples(4)
@example(height=240, width=320, fraction=0.33)
@given(
    height=st.integers(20, 200),
    width=st.integers(20, 200),
    fraction=st.sampled_from([0.1, 0.33, 0.45, 0.7]),
)
def test_crop_keeps_the_fraction(repro, height, width, fraction):
    repro.check_crop(height, width, fraction)


@pytest.mark.control
def test_bounding_box(repro):
    repro.check_crop(by_box=True)
