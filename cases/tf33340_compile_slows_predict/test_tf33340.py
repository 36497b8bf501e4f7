import numpy as np
import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/33340",
        area="keras",
        upstream="closed",
        apis=["keras.Model.predict", "keras.Model.compile"],
        trigger="a compiled model predicts a small input",
        finding="slow-call: predict",
    ),
    pytest.mark.needs(tf=">=1.4"),
]


@pytest.mark.affects("==2.0.*", symptom="TooSlow")
@pytest.mark.parametrize("rows", [1, pytest.param(32, marks=pytest.mark.slow)])
def test_compiling_does_not_slow_predict(repro, expect, rows):
    compiled, plain = (repro.prediction.workload(flag, rows=rows) for flag in (True, False))
    expect.not_slower(compiled, than=plain, factor=5, agree=1e-6)


@pytest.mark.control
def test_predict_on_batch_gives_the_row_sums(repro):
    np.testing.assert_allclose(repro.predicted_on_batch(rows=2), [[6, 6], [22, 22]])
