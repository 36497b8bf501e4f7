import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20063",
        area="keras",
        upstream="closed",
        ops=["ConvLSTM1D()+dropout()", "ConvLSTM2D()+dropout()", "ConvLSTM3D()+dropout()"],
        apis=["keras.layers.ConvLSTM1D|keras.layers.ConvLSTM2D|keras.layers.ConvLSTM3D"],
        trigger="dropout or recurrent_dropout is set",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.17.1", symptom="training gives the output of no dropout")
@pytest.mark.parametrize(
    ("dropout", "recurrent_dropout"), [(0.5, 0.0), pytest.param(0.0, 0.5, marks=pytest.mark.slow)]
)
def test_dropout_changes_the_output_in_training(repro, dropout, recurrent_dropout):
    repro.check_training_drops(dropout, recurrent_dropout)


@pytest.mark.control
def test_dropout_layer_in_front(repro):
    repro.check_training_drops(dropout=0.0, in_front=0.5)
