import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/118202",
        area="math",
        upstream="open",
        apis=["tf.pow"],
        trigger="it runs on a GPU, and an int64 exponent is 64 or more",
        when={"op": "Pow", "if": "dtype == 'int64' and (y >= 64).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom=r"the exponent \d+ acts as \d+", device="gpu")
@pytest.mark.examples(4)
@example(base=-47, exponent=66)
@given(base=st.integers(2, 99), exponent=st.integers(64, 300))
def test_result_wraps_around(repro, device, base, exponent):
    repro.check_power(device, base, exponent)


@pytest.mark.control
def test_exponent_of_63(repro, device):
    repro.check_power(device, exponent=63)


@pytest.mark.control
def test_power_built_in_steps(repro, device):
    repro.check_power(device, in_steps=True)
