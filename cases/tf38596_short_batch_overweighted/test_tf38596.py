import numpy as np
import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/38596",
        area="keras",
        upstream="closed",
        ops=["evaluate()+DivNoNan"],
        apis=["keras.Model.evaluate"],
        trigger="the last batch is shorter than the others",
    ),
    pytest.mark.needs(tf=">=1.4"),
]

ERRORS = [1, 1, 1, 1, 11]

overweighted = pytest.mark.affects(">=2.16,<2.16.2", symptom="the loss is")


@pytest.mark.parametrize(
    "batch_size",
    [
        pytest.param(4, marks=overweighted),
        pytest.param(2, marks=[overweighted, pytest.mark.slow]),
        pytest.param(1, marks=pytest.mark.control),
    ],
)
def test_loss_is_the_mean_over_samples(repro, batch_size):
    loss = repro.evaluated_loss(ERRORS, batch_size)
    assert loss == pytest.approx(np.mean(ERRORS)), f"the loss is {loss}"
