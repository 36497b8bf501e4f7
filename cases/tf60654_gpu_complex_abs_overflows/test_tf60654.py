import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/60654",
        area="math",
        upstream="closed",
        apis=["tf.abs"],
        trigger="it runs on a GPU, and the square of a complex number's modulus overflows",
        when={"op": "ComplexAbs", "if": "(isfinite(x) & (abs(x) > sqrt(finfo(dtype).max))).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom=r"the modulus of \S+ is given as inf", device="gpu")
@pytest.mark.parametrize(("dtype", "real"), [("complex128", 3.4e307), ("complex64", 1e30)])
def test_modulus_is_finite(repro, device, dtype, real):
    repro.check_modulus(device, real, dtype)


@pytest.mark.control
def test_number_whose_square_fits(repro, device):
    repro.check_modulus(device, real=1e150)


@pytest.mark.control
def test_rescaled_first(repro, device):
    repro.check_modulus(device, rescale=True)
