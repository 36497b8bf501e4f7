import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/62203",
        area="random",
        upstream="closed",
        apis=["tf.random.normal|tf.compat.v1.random_normal"],
        trigger="a loop calls it eagerly",
        when={"mode": "eager", "op": "RandomStandardNormal"},
        finding="leak: memory",
    ),
    pytest.mark.needs(tf=">=1.5"),
]


def assert_no_leak(expect, workload):
    expect.steady(workload, "rss", steps=3000, warmup=500, per_step=150)


@pytest.mark.affects("==2.13.*", "==2.16.*", symptom="Growth")
@pytest.mark.parametrize("shape", [(4, 1), pytest.param((32, 32), marks=pytest.mark.slow)])
def test_drawing_keeps_no_memory(repro, expect, shape):
    assert_no_leak(expect, repro.draw.workload("tensorflow", shape))


@pytest.mark.control
@pytest.mark.needs(tf="!=2.16.*")  # there tf.constant leaks too, a third as much
def test_drawing_with_numpy(repro, expect):
    assert_no_leak(expect, repro.draw.workload("numpy"))
