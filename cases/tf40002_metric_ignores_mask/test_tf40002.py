import numpy as np
import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/40002",
        area="keras",
        upstream="closed",
        ops=["Masking()+DivNoNan"],
        apis=["keras.layers.Masking", "keras.Model.evaluate|keras.Model.fit"],
        trigger="a compiled metric meets masked steps",
    ),
    pytest.mark.needs(tf=">=1.4"),
]

unmasked = pytest.mark.affects("==2.2.*", ">=2.16,<2.21", symptom="the metric is")


@pytest.mark.parametrize(
    ("steps", "targets"),
    [
        pytest.param([3, 0], [2, 9], marks=unmasked, id="padded_after"),
        pytest.param([0, 4, 1], [8, 2, 2], marks=[unmasked, pytest.mark.slow], id="padded_before"),
        pytest.param([3], [2], marks=pytest.mark.control, id="trimmed"),
    ],
)
def test_metric_leaves_out_padding(repro, steps, targets):
    expected = np.mean([abs(x - y) for x, y in zip(steps, targets, strict=True) if x])
    mae = repro.masked_mae(steps, targets)
    assert mae == pytest.approx(expected), f"the metric is {mae}, not {expected}"
