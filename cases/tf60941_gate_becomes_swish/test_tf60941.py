import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/60941",
        area="optimiser",
        upstream="closed",
        ops=["Split+Sigmoid+Mul"],
        apis=["tf.split", "tf.sigmoid"],
        trigger="oneDNN is on, and a gate's two operands come from one split",
        when={"mode": "optimiser"},
    ),
    pytest.mark.needs(tf=">=2.5", device="cpu"),
    pytest.mark.env(TF_ENABLE_ONEDNN_OPTS="1"),
]


@pytest.mark.affects(">=2.8,<2.14", symptom=r"got 0\.7311 for 7\.3106")
@pytest.mark.examples(3)
@example(rows=1, width=1)
@given(rows=st.integers(1, 8), width=st.integers(1, 32))
def test_gate_scales_the_other_half(repro, rows, width):
    repro.check_gate(rows, width)


@pytest.mark.control
def test_gate_without_the_remapper(repro):
    repro.check_gate(remap=False)
