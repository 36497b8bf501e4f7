import numpy as np
import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/33878",
        area="math",
        upstream="closed",
        ops=["Sigmoid"],
        apis=["tf.sigmoid"],
        trigger="equal float32 values lie at different positions",
    ),
    pytest.mark.needs(device="cpu"),
]


def assert_one_right_value(outputs):
    np.testing.assert_allclose(outputs, 1 / (1 + np.exp(-0.2)), rtol=1e-6)
    distinct = set(outputs.tolist())
    assert len(distinct) == 1, f"equal inputs give {sorted(distinct)}"


@pytest.mark.affects(
    ">=1.13,<2.1",
    "==2.2.*",
    ">=2.17",
    symptom="equal inputs give",
    depends_on="the CPU's vector width",
)
@pytest.mark.parametrize("count", [11, 35])
def test_equal_inputs_give_equal_outputs(repro, count):
    assert_one_right_value(repro.sigmoid_of_copies(count=count))


@pytest.mark.control
def test_computed_in_float64(repro):
    assert_one_right_value(repro.sigmoid_of_copies(working_dtype="float64"))
