import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/22065",
        area="keras",
        upstream="closed",
        apis=["keras.layers.Normalization"],
        trigger="mean and variance are given for axes other than the last ones",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@st.composite
def shapes_and_inner_axes(draw):
    shape = draw(st.lists(st.integers(2, 5), min_size=3, max_size=4))
    axes = st.sets(st.integers(1, len(shape) - 1), min_size=1)
    return shape, sorted(draw(axes.filter(lambda kept: min(kept) < len(shape) - len(kept))))


@pytest.mark.affects(">=2.18.1,<2.22", symptom="InvalidArgumentError.*BroadcastTo")
@pytest.mark.examples(3)
@example(problem=((5, 2, 3, 4), (1, 3)))
@given(problem=shapes_and_inner_axes())
def test_statistics_of_inner_axes(repro, problem):
    repro.check_normalised(*problem)


@pytest.mark.control
def test_statistics_of_the_last_axes(repro):
    repro.check_normalised(axes=(2, 3))
