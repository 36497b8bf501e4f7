import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/110219",
        area="xla",
        upstream="open",
        apis=["tf.random.shuffle"],
        trigger="the tensor is a vector of floats",
        when={
            "mode": "xla",
            "op": "RandomShuffle",
            "if": "len(shapes[0]) == 1 and dtype == 'float32'",
        },
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(
    ">=2.8,<2.22", symptom="Expected comparison type SIGNED", when={"dtype": "float32"}
)
@pytest.mark.parametrize(
    "dtype", ["float32", pytest.param("int32", marks=[pytest.mark.control, pytest.mark.slow])]
)
def test_vector_is_permuted(repro, dtype):
    repro.check_shuffle(dtype)


@pytest.mark.control
def test_shuffled_as_a_matrix(repro):
    repro.check_shuffle(as_matrix=True)
