import pytest
from hypothesis import example, given

from tfrepro.fuzz.strategies import tensors

pytestmark = [
    pytest.mark.report(
        None,
        area="math",
        ops=["gelu()+Erf", "gelu()+Erfc"],
        apis=["tf.nn.gelu"],
        trigger="the input is float64",
        when={"op": "Erf|Erfc", "inside": "gelu", "if": "dtype == 'float64'"},
    ),
    pytest.mark.needs(tf=">=2.4"),
]


@pytest.mark.affects(">=2.4", symptom=r"off by \d\.\de-\d\d")
@example(values=[1.0])
@given(values=tensors("float64", [5], extreme=False))
def test_gelu_has_double_precision(repro, values):
    repro.check_gelu(values)


@pytest.mark.control
def test_gelu_written_by_hand(repro):
    repro.check_gelu(by_hand=True)
