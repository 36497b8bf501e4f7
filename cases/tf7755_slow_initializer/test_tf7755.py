import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tfrepro.gpu import Support, read_kernels, time_ptx_compilation
from tfrepro.releases import select

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/7755",
    area="start-up",
    upstream="closed",
    apis=["tf.compat.v1.global_variables_initializer"],
    trigger="the wheel has no native code for the GPU, and the compute cache is empty",
    finding="slow-start: driver",
)

# A second run takes under 1 ms, so a ratio alone would call every release affected.
SLOW_START = {"factor": 10, "floor": 5.0}
PASCAL = 61  # the newest cards at the time of the report
LONGEST_COMPILATION = 2 * 3600

# No range is known on a GPU. With the symptom named, a crash or a hang is not taken for the bug.
starts_slowly = pytest.mark.affects(symptom="SlowStart", device="gpu")


# The stall needs a GPU. What runs on a CPU is a control, and cannot make the case clean.
@pytest.mark.control
@pytest.mark.examples(5)
@example(depth=5, width=50, train=True)
@given(depth=st.integers(0, 3), width=st.integers(1, 64), train=st.just(False))
def test_initial_values(repro, depth, width, train):
    values, loss = repro.initial_state(depth, width, train)

    trained = 4 + 4 * depth
    assert len(values) == (3 * trained + 2 if train else trained)  # Adam: 2 slots each, 2 powers
    assert values["input/weights"].shape == (784, width)
    for name, value in values.items():
        start = {"scale": 1, "beta1_power": 0.9, "beta2_power": 0.999}.get(name.split("/")[-1], 0)
        np.testing.assert_allclose(value, start, rtol=1e-6, err_msg=name)
    assert loss == pytest.approx(math.log(10), rel=1e-5)  # ten equal logits


@pytest.mark.control
def test_first_run_is_prompt(repro, expect):
    """Clean on a CPU, which has nothing to compile: it does not show the reported 32 s."""
    expect.no_slow_start(repro.initializer.workload(), **SLOW_START)


@pytest.mark.control
@pytest.mark.parametrize(("dimension", "size"), [("depth", 2), ("width", 50)])
def test_cost_is_linear(repro, expect, dimension, size):
    model = {"depth": 2, "train": False}
    large = repro.start_up.workload(**model | {dimension: 4 * size})
    small = repro.start_up.workload(**model | {dimension: size})
    expect.not_slower(large, than=small, factor=8)  # linear gives at most 4, quadratic 16


def check_start_up(repro, expect, cache, **variables):
    """Session creation and the first initializer run. Each trial starts CUDA anew."""
    if cache == "disabled":
        variables["CUDA_CACHE_DISABLE"] = "1"
    repro = repro.using(env=variables, timeout=LONGEST_COMPILATION)
    if cache == "warm":
        repro.time_start_up()
    expect.no_slow_start(repro.start_up.workload(empty_cache=cache == "empty"), **SLOW_START)


@starts_slowly
@pytest.mark.needs(device="gpu")
@pytest.mark.parametrize("cache", ["empty", "warm", "disabled"])
def test_gpu_start_up_is_prompt(repro, expect, cache):
    check_start_up(repro, expect, cache)


@pytest.mark.slow  # it downloads the GPU wheel, and the driver compiles for minutes
@starts_slowly
@pytest.mark.needs(device="gpu", tf=">=2.4")
def test_gpu_start_up_is_prompt_without_native_code(repro, expect, release, card):
    """Provokes the cause on a current release, since CUDA 8 is seldom to be had."""
    oldest = min(read_kernels(select(str(release))[0]).architectures(ptx=True), default=math.inf)
    if oldest > 10 * card.capability[0] + card.capability[1]:
        pytest.skip(f"the wheel has PTX from capability {oldest / 10}, which this card cannot load")
    check_start_up(repro, expect, "empty", CUDA_FORCE_PTX_JIT="1")


@pytest.mark.slow
@pytest.mark.control
@pytest.mark.needs(device="cpu")
def test_start_up_check_on_the_cpu(repro, expect):
    check_start_up(repro, expect, "empty", CUDA_FORCE_PTX_JIT="1")


@pytest.mark.slow  # it downloads the GPU wheel
@pytest.mark.control
@pytest.mark.affects("<1.3", symptom="no native code")
def test_gpu_wheel_has_native_code_for_pascal(release):
    kernels = read_kernels(select(str(release))[0])
    native = kernels.architectures(ptx=False)
    assert kernels.support(PASCAL) == Support.NATIVE, f"no native code for 6.1, only for {native}"


@pytest.mark.slow
@pytest.mark.control
@pytest.mark.affects("<1.3", symptom="ptxas needs")
def test_pascal_has_little_to_compile(release, expect):
    """ptxas is not the driver's compiler of 2017, so this gives the order of magnitude only."""
    size, seconds = time_ptx_compilation(select(str(release))[0], PASCAL)
    cost = f"ptxas needs {seconds:.0f} CPU seconds for {size / 1e6:.0f} MB of PTX"
    expect.note(cost)
    assert seconds < SLOW_START["floor"], cost
