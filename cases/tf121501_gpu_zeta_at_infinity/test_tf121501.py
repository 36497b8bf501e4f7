import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/121501",
        area="math",
        upstream="open",
        apis=["tf.math.zeta"],
        trigger="it runs on a GPU, and q is infinite",
        when={"op": "Zeta", "if": "((x > 1) & isposinf(y)).any()"},
    ),
    pytest.mark.needs(tf=">=2.10"),  # before that, the CPU gives NaN too
]


@pytest.mark.affects(symptom=r"zeta\(\d+, inf\) is nan", device="gpu")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.examples(2)
@example(power=2)
@given(power=st.integers(3, 10))
def test_limit_is_zero(repro, device, dtype, power):
    repro.check_limit(device, power, dtype)


@pytest.mark.control
def test_zero_selected_explicitly(repro, device):
    repro.check_limit(device, select_zero=True)
