import itertools
import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/uber-research/sbnet/issues/7",
    area="graph growth",
    upstream="closed",
    pitfall=True,
    apis=["tf.compat.v1.Session", "tf.constant"],
    trigger="a loop builds ops between the runs of a Session",
    finding="graph-growth",
)

REPORTED_SHAPE = (50, 28, 28, 1)
REPORTED_SETTINGS = {
    "block": 5,
    "kernel": 5,
    "stride": 1,
    "mode": "VALID",
    "threshold": 0.0,
    "average": True,
}

grows = pytest.mark.affects(">=0.12", symptom="Growth")
each_loop = pytest.mark.parametrize(
    "style",
    [
        pytest.param("as_reported", marks=grows),
        pytest.param("new_session", marks=grows),
        pytest.param("new_graph", marks=pytest.mark.control),
        pytest.param("built_once", marks=pytest.mark.control),
    ],
)


def block_starts(size, block, kernel, stride, mode):
    step = block - kernel + stride
    extra = (
        0 if mode == "VALID" else max((math.ceil(size / stride) - 1) * stride + kernel - size, 0)
    )
    count = math.ceil((size + extra + (block - size) % step - block + 1) / step)
    return [index * step - extra // 2 for index in range(count)]


def reference(mask, block, kernel, stride, mode, threshold, average):
    """Block by block, with no padding and no pooling op."""
    rows, columns = (block_starts(size, block, kernel, stride, mode) for size in mask.shape[1:3])
    active = []
    for (n, image), (i, top), (j, left) in itertools.product(
        *map(enumerate, (mask, rows, columns))
    ):
        cells = image[max(top, 0) : max(top + block, 0), max(left, 0) : max(left + block, 0)]
        if (cells.sum() / block**2 if average else cells.max(initial=-np.inf)) > threshold:
            active.append([n, i, j])
    return active or [[0, 0, 0]]


@st.composite
def problems(draw):
    stride = draw(st.integers(1, 3))
    kernel = draw(st.integers(stride, 5))
    block = kernel + stride * draw(st.integers(0, 2))
    side = st.integers(block, block + 12)
    shape = (draw(st.integers(1, 3)), draw(side), draw(side), 1)
    return shape, {
        "block": block,
        "kernel": kernel,
        "stride": stride,
        "mode": draw(st.sampled_from(["VALID", "SAME"])),
        # 0 and 1 test that the comparison is strict. No mean of these blocks rounds to 0.107.
        "threshold": draw(st.sampled_from([0.0, 0.107, 1.0])),
        "average": draw(st.booleans()),
    }


def masks(shape, count=1):
    random = np.random.RandomState(0)
    return [(random.uniform(size=shape) > 0.9).astype("float32") for _ in range(count)]


@pytest.mark.control
@example(problem=(REPORTED_SHAPE, REPORTED_SETTINGS))
@given(problem=problems())
def test_reduce_mask_equals_numpy(repro, problem):
    shape, settings = problem
    (mask,) = masks(shape)
    indices, count = repro.active_blocks(mask, **settings)

    assert sorted(indices.tolist()) == reference(mask, **settings)  # a GPU keeps no order
    assert count == len(indices)


@pytest.mark.control
@pytest.mark.parametrize("style", ["as_reported", "new_session", "new_graph", "built_once"])
def test_every_loop_gives_the_right_blocks(repro, style):
    shape = (2, 9, 9, 1)
    found = [sorted(indices.tolist()) for indices, _ in repro.results(style, shape, steps=3)]
    assert found == [reference(mask, **REPORTED_SETTINGS) for mask in masks(shape, 3)]


@each_loop
@pytest.mark.examples(3)
@example(shape=REPORTED_SHAPE, steps=16)
@given(
    shape=st.tuples(st.integers(1, 4), st.integers(5, 28), st.integers(5, 28), st.just(1)),
    steps=st.integers(16, 32),
)
def test_graph_stays_the_same_size(repro, expect, style, shape, steps):
    expect.steady(repro.loop.workload(style, shape), "graph_nodes", steps=steps)


@each_loop
@pytest.mark.parametrize(
    ("images", "steps"), [(1, 50), pytest.param(50, 2000, marks=pytest.mark.slow)]
)
def test_steps_take_the_same_time(repro, expect, style, images, steps):
    expect.steady(repro.loop.workload(style, (images, 28, 28, 1)), "time", steps=steps, warmup=3)
