import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/61886",
        area="tflite",
        upstream="closed",
        ops=["TFLiteConverter()+unstack()+Unpack+ConcatV2+Reshape"],
        apis=["tf.lite.TFLiteConverter", "tf.unstack", "tf.concat", "tf.reshape"],
        trigger="a tensor is unstacked on one axis, joined on another, and given its old shape",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@pytest.mark.affects(">=2.6,<2.22", symptom=r"the order is \[0\.0, 1\.0, 2\.0, 3\.0")
@pytest.mark.examples(3)
@example(rows=3, columns=2)
@given(rows=st.integers(2, 5), columns=st.integers(2, 5))
def test_columns_follow_one_another(repro, rows, columns):
    repro.check_columns_joined(rows, columns)


@pytest.mark.control
def test_written_as_a_transpose(repro):
    repro.check_columns_joined(transpose=True)
