import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/18292",
    area="session",
    upstream="closed",
    apis=["tf.numpy_function|tf.compat.v1.py_func", "tf.Graph"],
    trigger="the function refers to its graph",
    when={"op": "PyFunc|PyFuncStateless"},
    finding="leak: graphs",
)


@pytest.mark.affects("<1.9", symptom=r"(\d+) of \1 graphs are still alive")
@pytest.mark.examples(3)
@example(graphs=4)
@given(graphs=st.integers(1, 10))
def test_graphs_are_collected(repro, graphs):
    repro.check_collected(graphs)


@pytest.mark.control
def test_weak_reference(repro):
    repro.check_collected(weakly=True)
