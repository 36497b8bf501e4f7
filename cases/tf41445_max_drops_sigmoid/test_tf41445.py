import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/41445",
    area="optimiser",
    upstream="closed",
    ops=["Sigmoid+Max"],
    apis=["tf.sigmoid|tf.tanh", "tf.reduce_max"],
    trigger="only the maximum is fetched",
    when={"mode": "optimiser", "op": "Sigmoid|Tanh>Max"},
)

FUNCTIONS = {"sigmoid": lambda x: 1 / (1 + np.exp(-x)), "tanh": np.tanh}


def check(repro, function, shape, fetch_both=False):
    values = np.linspace(-1, 2, np.prod(shape), dtype="float32").reshape(shape)
    found = repro.row_maxima(values, function, fetch_both)
    assert not np.allclose(found[-1], values.max()), f"the {function} has vanished"
    np.testing.assert_allclose(found, FUNCTIONS[function](values).max(axis=1), atol=1e-5)


@pytest.mark.affects(">=1.10,<1.14", symptom="has vanished")
@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.examples(3)
@example(shape=(1, 3))
@given(shape=st.tuples(st.integers(1, 5), st.integers(2, 9)))
def test_maximum_fetched_alone(repro, function, shape):
    check(repro, function, shape)


@pytest.mark.control
@pytest.mark.needs(tf="!=1.10.*")  # there the sigmoid vanishes even so
def test_maximum_fetched_with_its_input(repro):
    check(repro, "sigmoid", (1, 3), fetch_both=True)
