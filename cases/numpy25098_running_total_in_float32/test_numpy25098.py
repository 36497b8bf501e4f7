import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/numpy/numpy/issues/25098",
        area="eager",
        upstream="closed",
        change=True,
        apis=["tf.Tensor.numpy"],
        trigger="NumPy is 2.0 or later, and a scalar tensor's numpy() is added to a Python float",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    ">=2.18",
    symptom=r"the float32 total is 16777216\.0|the float16 total is inf",
    depends_on="NumPy's version",
)
@pytest.mark.parametrize(
    ("dtype", "losses"),
    [("float32", (2**24, 1, 1)), pytest.param("float16", (40000, 40000), marks=pytest.mark.slow)],
)
def test_total_is_kept_in_float64(repro, dtype, losses):
    repro.check_total(dtype, losses)


@pytest.mark.control
def test_terms_converted_to_python_floats(repro):
    repro.check_total(convert=True)
