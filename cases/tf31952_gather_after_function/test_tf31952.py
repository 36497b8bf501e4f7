import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/31952",
        area="functions",
        upstream="closed",
        apis=["tf.gather", "tf.function"],
        trigger="a tape records a gather of a function's result",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=1.14"),
]


@pytest.mark.affects(">=1.14,<2.2", symptom="IndexedSlices")
@pytest.mark.parametrize(("length", "index"), [(3, 2), (8, 0)])
def test_gradient_of_a_gathered_result(repro, length, index):
    repro.check_gradient(length, index)


@pytest.mark.control
def test_dense_gradient(repro):
    repro.check_gradient(densify=True)
