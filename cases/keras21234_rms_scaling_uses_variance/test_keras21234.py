import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21234",
        area="keras",
        upstream="open",
        ops=["LayerNormalization()+rms_scaling()"],
        apis=["keras.layers.LayerNormalization"],
        trigger="rms_scaling is set, and the inputs do not have mean 0",
    ),
    pytest.mark.needs(tf=">=2.16"),
]


@pytest.mark.affects(">=2.16", symptom=r"the output has an RMS of (12\.29|1\.86)")
@pytest.mark.parametrize(
    "values", [(9, 10, 11), pytest.param(tuple(range(10)), marks=pytest.mark.slow)]
)
def test_output_has_unit_rms(repro, values):
    repro.check_unit_rms(values)


@pytest.mark.control
def test_inputs_of_mean_zero(repro):
    repro.check_unit_rms((-1, 0, 1))
