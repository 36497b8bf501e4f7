import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/19671",
        area="eager",
        upstream="closed",
        apis=["tf.Variable"],
        trigger="a loop makes variables and drops them",
        when={"mode": "eager", "op": "VarHandleOp"},
        finding="leak: memory",
    ),
    pytest.mark.needs(tf=">=1.5"),
]

LOOP = {"steps": 640, "warmup": 200, "per_step": 600}


@pytest.mark.affects(">=1.5,<1.14", symptom="Growth: rss")
@pytest.mark.parametrize("length", [2, pytest.param(1000, marks=pytest.mark.slow)])
def test_dropped_variables_are_freed(repro, expect, length):
    expect.steady(repro.new_value.workload(length=length), "rss", **LOOP)


@pytest.mark.control
def test_reused_variable(repro, expect):
    expect.steady(repro.new_value.workload(reuse=True), "rss", **LOOP)
