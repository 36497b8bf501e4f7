import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/50075",
        area="gradients",
        upstream="open",
        ops=["GatherV2+UnsortedSegmentSum"],
        apis=["tf.gather"],
        trigger="there is one index for each batch element, and an axis before the gathered one",
        when={
            "order": 1,
            "op": "GatherV2",
            "if": "0 < len(shapes[1]) == attributes['batch_dims'] < z",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=["==1.15.*", ">=2.1"]),
]


def check(repro, shape, one_hot=False):
    batch, _, depth = shape
    indices = [(n + 2) % depth for n in range(batch)]
    expected = np.zeros(shape)
    expected[range(batch), :, indices] = 1
    found = repro.gradient(shape, indices, one_hot)
    assert np.array_equal(found, expected), f"the gradient is {found.tolist()}"


@pytest.mark.affects("==1.15.*", symptom="InvalidArgumentError: Expected batch_dims in the range")
@pytest.mark.affects(">=2.1,<2.6", symptom="the gradient is")
@pytest.mark.examples(5)
@example(shape=(2, 2, 3))
@given(shape=st.tuples(st.integers(1, 4), st.integers(1, 4), st.integers(1, 5)))
def test_gradient_marks_the_gathered_elements(repro, shape):
    check(repro, shape)


@pytest.mark.control
def test_gradient_of_a_one_hot_product(repro):
    check(repro, (2, 2, 3), one_hot=True)
