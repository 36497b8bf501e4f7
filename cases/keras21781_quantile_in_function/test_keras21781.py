import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21781",
        area="keras",
        upstream="closed",
        apis=["keras.ops.quantile"],
        trigger="it is given a list of quantiles",
        when={"mode": "graph"},
    ),
    pytest.mark.needs(tf=">=2.16"),
]


@pytest.mark.affects(">=2.16,<2.21", symptom="(?s)ValueError.*'perm'")
@pytest.mark.parametrize(("quantiles", "axis"), [([0.5], 1), ([0.25, 0.75], 0)])
def test_traced_quantile_equals_numpy(repro, quantiles, axis):
    repro.check_quantile(quantiles, axis)


@pytest.mark.control
def test_eager_quantile_equals_numpy(repro):
    repro.check_quantile(traced=False)
