import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/51428",
        area="shapes",
        upstream="closed",
        apis=["tf.strided_slice"],
        trigger="a large int32 or int16 tensor is sliced on a GPU",
    ),
    pytest.mark.needs(tf=">=2.0"),
]

SCALE = {"gpu": 16, "cpu": 1}  # on a card, the copies must outweigh the launches


def compare_with_int64(repro, expect, device, dtype, side):
    subject, wide = (
        repro.slicing.workload(device, name, side * SCALE[device]) for name in (dtype, "int64")
    )
    expect.not_slower(subject, than=wide, factor=3, agree=0)


@pytest.mark.affects(symptom="TooSlow", device="gpu")
@pytest.mark.examples(3)
@pytest.mark.parametrize("dtype", ["int32", pytest.param("int16", marks=pytest.mark.slow)])
@example(side=256)
@given(side=st.integers(192, 320))
def test_narrow_integers_are_no_slower(repro, expect, device, dtype, side):
    compare_with_int64(repro, expect, device, dtype, side)


@pytest.mark.control
def test_floats_are_no_slower(repro, expect, device):
    compare_with_int64(repro, expect, device, "float32", 256)


@pytest.mark.control
def test_slice_equals_numpy(repro, device):
    repro.check_slice(device, "int32")
