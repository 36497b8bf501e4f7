import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/127823",
        area="math",
        upstream="open",
        apis=["tf.pow"],
        trigger="it runs on a GPU, and an integer exponent is negative",
        when={"op": "Pow", "if": "dtype in ('int8', 'int16', 'int64') and (y < 0).any()"},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


has_narrow_kernels = pytest.mark.needs(tf=">=2.5")


@pytest.mark.affects(symptom=r"the exponent -\d+ was accepted", device="gpu")
@pytest.mark.parametrize(
    "dtype",
    [
        pytest.param("int8", marks=has_narrow_kernels),
        pytest.param("int16", marks=has_narrow_kernels),
        "int64",
    ],
)
def test_negative_exponent_is_refused(repro, device, dtype):
    repro.check_refused(device, dtype=dtype)


@pytest.mark.control
def test_exponent_asserted_first(repro, device):
    repro.check_refused(device, assert_first=True)
