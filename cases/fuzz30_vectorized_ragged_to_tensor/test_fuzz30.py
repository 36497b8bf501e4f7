import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="ragged",
        apis=["tf.vectorized_map", "tf.RaggedTensor.to_tensor"],
        trigger="the function calls to_tensor without a shape",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(">=2.3", symptom="(?s)ValueError.*shape scalar with unknown static value")
@pytest.mark.parametrize("count", [2])
def test_each_row_is_padded(repro, count):
    repro.check_rows(count)


@pytest.mark.control
def test_with_a_shape(repro):
    repro.check_rows(with_shape=True)
