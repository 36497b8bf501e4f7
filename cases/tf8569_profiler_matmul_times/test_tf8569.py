import functools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/8569",
    area="profiler",
    upstream="closed",
    apis=["tf.compat.v1.profiler.profile|tf.contrib.tfprof.model_analyzer"],
    trigger="an op starts at a relative time of 0",
)

loses_ops = pytest.mark.affects("<1.2", symptom="0 us")
on_cpu = pytest.mark.needs(device="cpu")

# The products run on one thread, and no core comes near this in float32.
CORE_FLOPS = 2e12
REPORTED_SIZE = 6000


def fastest(times):
    """Each product's least time over the traces, since noise only ever adds."""
    lost = np.count_nonzero(times == 0)
    assert not lost, f"{lost} of {times.size} traced products are given 0 us"
    return times.min(axis=0)


def assert_possible(micros, size, peak_flops):
    flops = 2 * size**3 / (micros.min() * 1e-6)
    assert flops < peak_flops, f"{micros.min()} us would be {flops / 1e12:.3g} TFLOP/s"


def assert_agreement(seen, spread):
    """With one another, with the trace's own rows, and with the clock."""
    micros = fastest(seen["profiler"])
    assert micros.max() < spread * micros.min(), f"equal products take {micros} us"
    np.testing.assert_allclose(micros, seen["rows"].min(axis=0), rtol=0.1, atol=20)
    assert (seen["profiler"].sum(axis=1) <= seen["wall"]).all(), "the products outlast the run"


@on_cpu
@loses_ops
@pytest.mark.parametrize("size", [64, 200])
def test_every_product_takes_a_possible_time(repro, size):
    times = repro.time_products(size, traces=10)["profiler"]
    assert_possible(fastest(times), size, CORE_FLOPS)


@on_cpu
@loses_ops
def test_equal_products_take_comparable_time_once_warm(repro):
    assert_agreement(repro.time_products(200, traces=20), spread=4)


@pytest.mark.control
@example(size=200, pairs=5)
@given(size=st.integers(1, 64), pairs=st.integers(1, 6))
def test_traced_result_equals_numpy(repro, device, size, pairs):
    seen = repro.trace_products(size, pairs, traces=0, device=device)

    products = [a @ b for a, b in seen["inputs"].astype("float64")]
    expected = functools.reduce(np.matmul, products, np.ones([size, size]))
    np.testing.assert_allclose(seen["result"], expected, rtol=1e-4)


@pytest.mark.affects("<1.3", symptom="are reported as")
@example(kernel_micros=[150_000] * 10)
@given(kernel_micros=st.lists(st.integers(100, 10**6), min_size=1, max_size=10))
def test_synthetic_gpu_trace_shows_kernel_time(repro, kernel_micros):
    repro.check_kernel_times(kernel_micros)


@pytest.mark.affects(symptom="AssertionError")  # no range is known, but a crash is not this bug
@pytest.mark.needs(device="gpu")
def test_reported_products_on_the_gpu(repro, card):
    seen = repro.using(timeout=600).time_products(REPORTED_SIZE, traces=3, device="gpu")
    if not seen["rows"].all():
        pytest.skip("the trace itself lacks kernels, so the profiler had nothing to lose")

    assert_agreement(seen, spread=1.5)
    if card.peak_flops is None:
        pytest.skip("the driver does not tell the card's peak rate")
    assert_possible(fastest(seen["profiler"]), REPORTED_SIZE, card.peak_flops)
