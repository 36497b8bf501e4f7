import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20471",
        area="keras",
        upstream="open",
        apis=["keras.layers.Conv2D"],
        trigger="groups is over 1, and the layer is called eagerly",
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.16", symptom="later convolutions was traced again")
@pytest.mark.parametrize("groups", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_eager_calls_are_not_traced_again(repro, groups):
    repro.check_traces(groups)


@pytest.mark.control
def test_inside_a_function(repro):
    repro.check_traces(in_function=True)
