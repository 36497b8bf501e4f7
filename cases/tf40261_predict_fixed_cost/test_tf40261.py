import numpy as np
import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/40261",
        area="keras",
        upstream="closed",
        apis=["keras.Model.predict"],
        trigger="it is given a small input",
        finding="slow-call: predict",
    ),
    pytest.mark.needs(tf=">=1.6"),
]


@pytest.mark.affects(">=2.1", symptom="TooSlow")
@pytest.mark.parametrize("rows", [1, pytest.param(32, marks=pytest.mark.slow)])
def test_predict_costs_about_as_much_as_a_call(repro, expect, rows):
    predict, call = (repro.prediction.workload(direct, rows) for direct in (False, True))
    expect.not_slower(predict, than=call, factor=18, agree=1e-6)


@pytest.mark.control
def test_direct_call_gives_the_row_sums(repro):
    np.testing.assert_allclose(repro.called_directly(rows=2), [[6, 6], [22, 22]])
