import numpy as np
import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/44555",
        area="eager",
        upstream="closed",
        apis=["tf.convert_to_tensor|tf.constant"],
        trigger="it is given a list of arrays",
        when={"mode": "eager"},
        finding="slow-call: arrays",
    ),
    pytest.mark.needs(tf=">=1.5"),
]


@pytest.mark.affects(">=1.5", symptom="TooSlow")
@pytest.mark.parametrize(
    ("count", "dtype"), [(3, "int64"), pytest.param(10, "float32", marks=pytest.mark.slow)]
)
def test_list_converts_as_quickly_as_its_stack(repro, expect, count, dtype):
    listed, stacked = (repro.conversion.workload(count, dtype, stack) for stack in (False, True))
    expect.not_slower(listed, than=stacked, factor=10, agree=0)


@pytest.mark.control
def test_stack_holds_the_images_in_order(repro):
    np.testing.assert_array_equal(repro.stacked(3), np.indices([3, 64, 64, 3])[0])
