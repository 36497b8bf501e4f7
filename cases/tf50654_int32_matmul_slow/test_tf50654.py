import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/50654",
        area="math",
        upstream="closed",
        apis=["tf.matmul"],
        trigger="the matrices are large, and int32",
        when={"op": "MatMul", "if": "dtype == 'int32' and prod(shapes[0]) > 1e5", "common": True},
    ),
    pytest.mark.needs(device="cpu"),
]


# With AVX2 the ratio is about 8 inside the range, 4 up to 2.12, and under 3 after that.
@pytest.mark.affects(">=1.14,<2.7", symptom="TooSlow", depends_on="the CPU's vector width")
@pytest.mark.parametrize("size", [384, pytest.param(768, marks=pytest.mark.slow)])
def test_int32_keeps_up_with_float32(repro, expect, size):
    integers, floats = (repro.square.workload(dtype, size) for dtype in ("int32", "float32"))
    expect.not_slower(integers, than=floats, factor=6, agree=1e-9)


@pytest.mark.control
@pytest.mark.examples(2)
@example(size=384)
@given(size=st.integers(1, 64))
def test_product_by_way_of_float32_is_exact(repro, size):
    repro.check_square(size, multiply_in="float32")
