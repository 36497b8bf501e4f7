import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/118203",
        area="shapes",
        upstream="closed",
        apis=["tf.raw_ops.NotEqual"],
        trigger="it runs on a GPU, and the shapes do not broadcast",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="InvalidArgumentError: .*required broadcastable shapes", device="gpu")
@pytest.mark.examples(3)
@example(shapes=[(3, 1), (1, 5, 2)])
@given(shapes=st.tuples(st.tuples(st.integers(2, 9)), st.tuples(st.integers(10, 99))))
def test_other_shapes_are_unequal(repro, device, shapes):
    repro.check_unequal(device, shapes)


@pytest.mark.control
def test_compared_on_the_cpu(repro):
    repro.check_unequal("cpu", on_the_cpu=True)
