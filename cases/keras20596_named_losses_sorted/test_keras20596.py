import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20596",
        area="keras",
        upstream="closed",
        apis=["keras.Model.compile"],
        trigger="the losses are a dict, and the outputs a list that is not in alphabetical order",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.17.1,<2.18.1", symptom="the total loss is 9,")
@pytest.mark.parametrize(
    "names", [("small", "big"), pytest.param(("head_9", "head_10"), marks=pytest.mark.slow)]
)
def test_each_output_has_its_own_loss(repro, names):
    repro.check_total(names)


@pytest.mark.control
def test_losses_as_a_list(repro):
    repro.check_total(as_list=True)
