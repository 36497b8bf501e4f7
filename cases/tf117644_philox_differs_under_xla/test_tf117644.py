import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/117644",
        area="random",
        upstream="open",
        ops=["XLA+StatelessRandomUniformV2"],
        apis=["tf.random.stateless_uniform"],
        trigger="its numbers are compared with those of eager execution",
        when={"mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.7"),
]


@pytest.mark.affects(">=2.7", symptom=r"0\.2433 eagerly, 0\.\d+ here")
@pytest.mark.examples(2)
@example(shape=[4])
@given(shape=st.lists(st.integers(1, 6), min_size=1, max_size=3))
def test_compiling_keeps_the_numbers(repro, shape):
    repro.check_same_numbers(shape)


@pytest.mark.control
def test_tracing_alone_keeps_the_numbers(repro):
    repro.check_same_numbers(jit_compile=False)
