import pytest

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/10822",
    area="session",
    upstream="closed",
    apis=["tf.numpy_function|tf.compat.v1.py_func"],
    trigger="the function returns a byte string",
    when={"op": "PyFunc|PyFuncStateless"},
    finding="leak: memory",
)

REPORTED_SIZE = 512 * 1024


@pytest.mark.affects("<1.3", symptom="Growth")
@pytest.mark.parametrize("size", [REPORTED_SIZE, pytest.param(64 * 1024, marks=pytest.mark.slow)])
def test_strings_are_freed(repro, expect, size):
    expect.steady(repro.fetch_bytes.workload(size), "rss", steps=96, per_step=size / 4)


@pytest.mark.control
def test_arrays_are_freed(repro, expect):
    arrays = repro.fetch_bytes.workload(REPORTED_SIZE, as_array=True)
    expect.steady(arrays, "rss", steps=96, per_step=REPORTED_SIZE / 4)
