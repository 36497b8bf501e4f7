import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/60472",
        area="xla",
        upstream="open",
        ops=["XLA+Where+TensorListConcatV2"],
        apis=["tf.where", "tf.TensorArray"],
        trigger="a loop writes a slice of a tensor whose length depends on the data",
        when={"mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.8"),
]


@pytest.mark.affects(">=2.8,<2.22", symptom=r"the result is \[7, 7, \d+, ")
@pytest.mark.parametrize(
    "values", [[7, 1, 1, 0, 0], pytest.param([7, 1, 0, 1], marks=pytest.mark.slow)]
)
def test_result_has_no_padding(repro, values):
    repro.check_length(values)


@pytest.mark.control
def test_result_cut_to_the_count(repro):
    repro.check_length(trim=True)
