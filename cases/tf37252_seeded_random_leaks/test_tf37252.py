import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/37252",
        area="random",
        upstream="closed",
        apis=[
            "tf.random.set_seed|tf.compat.v1.set_random_seed",
            "tf.random.uniform|tf.random.normal",
        ],
        trigger="there is a global seed, and the op has none of its own",
        when={
            "mode": "eager",
            "op": "RandomUniform|RandomUniformInt|RandomStandardNormal|TruncatedNormal",
            "if": "attributes['seed']",
        },
        finding="leak: memory",
    ),
    pytest.mark.needs(tf=">=1.5", device="cpu"),
]

leaks = pytest.mark.affects(">=1.5", symptom="Growth: rss")


@pytest.mark.parametrize(
    ("distribution", "op_seed"),
    [
        pytest.param("uniform", None, marks=leaks),
        pytest.param("normal", None, marks=[leaks, pytest.mark.slow]),
        pytest.param("uniform", 1, marks=pytest.mark.control),
    ],
)
def test_sampling_keeps_no_memory(repro, expect, distribution, op_seed):
    sampling = repro.sampling.workload(distribution, op_seed)
    expect.steady(sampling, "rss", steps=1200, warmup=200, per_step=400)
