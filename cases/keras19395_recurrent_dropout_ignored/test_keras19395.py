import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19395",
        area="keras",
        upstream="closed",
        ops=["recurrent_dropout()"],
        apis=["keras.layers.SimpleRNN|keras.layers.GRU|keras.layers.LSTM"],
        trigger="recurrent_dropout is set, and dropout is not",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects("==2.16.1", symptom="training drops nothing from the state")
@pytest.mark.parametrize("name", ["SimpleRNN", pytest.param("LSTM", marks=pytest.mark.slow)])
def test_recurrent_dropout_drops_the_state(repro, name):
    repro.check_state_is_dropped(name)


@pytest.mark.control
def test_dropout_set_to_the_same_rate(repro):
    repro.check_state_is_dropped(dropout=0.5)
