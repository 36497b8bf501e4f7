import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/97697",
        area="functions",
        upstream="open",
        ops=["custom_gradient()+IdentityN"],
        apis=["tf.custom_gradient", "tf.function"],
        trigger="a function that has a custom gradient is dropped",
        when={"op": "IdentityN"},
        finding="leak: function graphs",
    ),
    pytest.mark.needs(tf=">=1.14"),
]


@pytest.mark.affects(">=2.11,<2.22", symptom=r"(\d+) of \1 graphs are still alive")
@pytest.mark.examples(1)
@example(rounds=4)
@given(rounds=st.integers(3, 8))
def test_graphs_die_with_their_functions(repro, rounds):
    repro.check_released(rounds)


@pytest.mark.control
def test_one_function_keeps_one_graph(repro):
    repro.check_released(reuse=True)
