import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/google/gematria/pull/370",
        area="eager",
        upstream="merged",
        change=True,
        apis=["tf.Tensor"],
        trigger="NumPy is 2.4 or later, and float or int gets a tensor whose rank is not 0",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    ">=2.21",
    symptom="TypeError: only 0-dimensional arrays can be converted to Python scalars",
    depends_on="NumPy's version",
)
@pytest.mark.parametrize(
    ("kind", "shape"), [("float", (1, 1)), pytest.param("int", (1,), marks=pytest.mark.slow)]
)
def test_one_element_converts_to_a_number(repro, kind, shape):
    repro.check_conversion(kind, shape)


@pytest.mark.control
def test_squeezed_first(repro):
    repro.check_conversion(squeeze=True)
