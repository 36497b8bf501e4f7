import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/pull/19633",
        area="keras",
        upstream="merged",
        ops=["CTC()"],
        apis=["keras.losses.CTC|keras.losses.ctc"],
        trigger="the labels are padded with zeros",
    ),
    pytest.mark.needs(tf=">=2.16"),
]


@pytest.mark.affects("==2.16.1", symptom=r"the CTC loss is \d")
@pytest.mark.examples(3)
@example(padding=1)
@given(padding=st.integers(1, 4))
def test_padding_leaves_the_loss_alone(repro, padding):
    repro.check_loss(padding)


@pytest.mark.control
def test_true_lengths_given(repro):
    repro.check_loss(with_lengths=True)
