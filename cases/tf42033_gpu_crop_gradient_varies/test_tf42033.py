import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/42033",
        area="image",
        upstream="closed",
        apis=["tf.image.crop_and_resize"],
        trigger="its gradient is taken on a GPU",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="Unrepeatable", device="gpu")
@pytest.mark.examples(3)
@pytest.mark.parametrize("source", ["image", "boxes"])
@example(boxes=32, side=24)
@given(boxes=st.integers(4, 64), side=st.integers(8, 32))
def test_gradient_repeats(repro, expect, device, source, boxes, side):
    expect.repeatable(repro.crop_gradients.workload(device, source, boxes, side), runs=2)


@pytest.mark.control
def test_gradient_repeats_on_one_thread_of_the_cpu(repro, expect):
    expect.repeatable(repro.crop_gradients.workload("cpu"), runs=2)


@pytest.mark.control
def test_image_gradient_shares_out_each_weight(repro, device):
    repro.check_total(device)
