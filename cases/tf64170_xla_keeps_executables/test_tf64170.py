import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/64170",
        area="xla",
        upstream="open",
        apis=["tf.function|keras.Model.compile"],
        trigger="a loop makes new functions or models with jit_compile=True",
    ),
    pytest.mark.needs(tf=">=2.5"),
]


def assert_no_leak(expect, workload):
    expect.steady(workload, "rss", steps=16, warmup=3, per_step=40_000)


@pytest.mark.affects(">=2.5", symptom="Growth")
@pytest.mark.parametrize("size", [4, pytest.param(1000, marks=pytest.mark.slow)])
def test_dropped_functions_keep_no_memory(repro, expect, size):
    assert_no_leak(expect, repro.use_and_drop.workload(size=size))


@pytest.mark.control
def test_without_xla(repro, expect):
    assert_no_leak(expect, repro.use_and_drop.workload(compiled=False))
