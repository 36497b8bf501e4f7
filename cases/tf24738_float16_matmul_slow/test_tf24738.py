import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/24738",
        area="math",
        upstream="closed",
        apis=["tf.matmul"],
        trigger="the matrices are float16, on a CPU",
    ),
    pytest.mark.needs(device="cpu"),
]


@pytest.mark.affects("<2.16", symptom="TooSlow", depends_on="the CPU's vector instructions")
@pytest.mark.parametrize("size", [192, pytest.param(512, marks=pytest.mark.slow)])
def test_float16_keeps_up_with_float32(repro, expect, size):
    halves, floats = (repro.square.workload(dtype, size) for dtype in ("float16", "float32"))
    expect.not_slower(halves, than=floats, factor=6, agree=0)


@pytest.mark.control
def test_product_by_way_of_float32(repro, expect):
    cast = repro.square.workload("float16", multiply_in="float32")
    expect.not_slower(cast, than=repro.square.workload("float32"), factor=6, agree=0)
