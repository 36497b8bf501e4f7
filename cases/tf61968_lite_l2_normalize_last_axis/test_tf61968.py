import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/61968",
        area="tflite",
        upstream="closed",
        ops=["TFLiteConverter()+l2_normalize()+Rsqrt"],
        apis=["tf.lite.TFLiteConverter", "tf.math.l2_normalize"],
        trigger="no axis is given, and the tensor has several rows",
    ),
    pytest.mark.needs(tf=">=2.3"),
]


@st.composite
def matrices(draw):
    columns = draw(st.integers(1, 4))
    row = st.lists(st.integers(1, 9), min_size=columns, max_size=columns)
    return draw(st.lists(row, min_size=2, max_size=4))


@pytest.mark.affects(">=2.3", symptom=r"the rows have norms \[1\.0, 1\.0\]")
@pytest.mark.examples(3)
@example(values=[[3], [4]])
@given(values=matrices())
def test_whole_tensor_has_unit_norm(repro, values):
    repro.check_unit_norm(values)


@pytest.mark.control
def test_divided_by_the_norm(repro):
    repro.check_unit_norm(by_norm=True)
