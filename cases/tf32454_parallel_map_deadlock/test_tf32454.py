import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/32454",
        area="data",
        upstream="open",
        apis=["tf.data.Dataset.map", "tf.py_function", "tf.cond"],
        trigger="there are more parallel calls than inter-op threads",
    ),
    pytest.mark.needs(tf=">=1.14"),
]

EXPECTED = [3 * n + 1 if n % 2 else n // 2 for n in range(32)]


@pytest.mark.affects(">=1.14,<2.6", symptom="Timeout")
@pytest.mark.parametrize("threads", [2, pytest.param(1, marks=pytest.mark.slow)])
def test_map_yields_every_element(repro, threads):
    assert repro.using(timeout=5).mapped(threads=threads) == EXPECTED


@pytest.mark.control
def test_map_without_py_function(repro):
    assert repro.mapped(direct=True) == EXPECTED
