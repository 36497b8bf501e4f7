import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/27492",
        area="gradients",
        upstream="closed",
        ops=["custom_gradient()+IdentityN"],
        apis=["tf.custom_gradient", "tf.Graph"],
        trigger="a graph that has a custom gradient is dropped",
        when={"op": "IdentityN"},
        finding="leak: graphs",
    ),
    pytest.mark.needs(tf=">=1.7"),
]


@pytest.mark.affects(">=1.7,<1.15", ">=2.11,<2.22", symptom=r"(\d+) of \1 graphs are still alive")
@pytest.mark.examples(3)
@example(graphs=4)
@given(graphs=st.integers(3, 10))
def test_graphs_are_collected(repro, graphs):
    repro.check_collected(graphs)


@pytest.mark.control
def test_stop_gradient(repro):
    repro.check_collected(custom=False)
