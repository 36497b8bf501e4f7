import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/80315",
        area="shapes",
        upstream="closed",
        apis=["tf.linalg.det|tf.linalg.slogdet"],
        trigger="it runs on a GPU, and the input is a scalar",
        logs=["Check failed: d >= 0"],
    ),
    pytest.mark.needs(tf=">=2.3"),  # on 2.0 the CPU crashes too
]


@pytest.mark.affects(symptom="SIGABRT: Check failed: d >= 0", device="gpu")
@pytest.mark.parametrize("dtype", ["complex64", "float32"])
@pytest.mark.parametrize("function", ["det", "slogdet"])
def test_scalar_is_refused(repro, device, function, dtype):
    repro.check_refused(device, function, dtype)


@pytest.mark.control
def test_rank_asserted_first(repro, device):
    repro.check_refused(device, assert_first=True)
