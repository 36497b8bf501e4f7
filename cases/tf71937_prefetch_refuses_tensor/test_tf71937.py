import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/71937",
        area="data",
        upstream="open",
        apis=["tf.data.Dataset.prefetch"],
        trigger="the buffer size is a tensor",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.17,<2.22", symptom="Expected bool for argument 'legacy_autotune'")
@pytest.mark.parametrize("size", [2, pytest.param(-1, marks=pytest.mark.slow, id="autotune")])
def test_buffer_size_may_be_a_tensor(repro, size):
    assert repro.prefetched(size) == [0, 1, 2]


@pytest.mark.control
def test_python_int(repro):
    assert repro.prefetched(as_tensor=False) == [0, 1, 2]
