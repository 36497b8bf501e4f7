import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19644",
        area="keras",
        upstream="closed",
        apis=["keras.layers.LSTM"],
        trigger="it runs on a GPU, and dropout is above 0",
    ),
    pytest.mark.needs(tf=">=2.0"),
]

SHRINK = {"gpu": 1, "cpu": 8}


def compare_with_plain(repro, expect, device, steps, units, **variant):
    sizes = steps // SHRINK[device], units // SHRINK[device]
    subject = repro.lstm_pass.workload(device, *sizes, **variant)
    expect.not_slower(subject, than=repro.lstm_pass.workload(device, *sizes), factor=4, agree=1e-4)


@pytest.mark.affects(symptom="TooSlow", device="gpu")
@pytest.mark.examples(2)
@example(steps=1000, units=128)
@given(steps=st.integers(200, 1000), units=st.integers(32, 256))
def test_dropout_costs_little(repro, expect, device, steps, units):
    compare_with_plain(repro, expect, device, steps, units, dropout=0.1)


@pytest.mark.control
def test_a_dropout_layer_costs_little(repro, expect, device):
    compare_with_plain(repro, expect, device, 1000, 128, dropout_layer=True)
