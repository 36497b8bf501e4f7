import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/98410",
        area="math",
        upstream="open",
        apis=["tf.abs"],
        trigger="it runs on a GPU, and one part of a complex number is infinite and the other NaN",
        when={"op": "ComplexAbs", "if": "(isinf(x) & isnan(x)).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="the modulus is given as nan", device="gpu")
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.examples(3)
@example(size=1)
@given(size=st.integers(2, 2000))
def test_modulus_is_infinite(repro, device, dtype, size):
    repro.check_modulus(device, size, dtype)


@pytest.mark.control
def test_infinity_selected_explicitly(repro, device):
    repro.check_modulus(device, select_infinity=True)
