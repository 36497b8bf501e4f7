import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/57705",
        area="xla",
        upstream="closed",
        apis=["tf.image.rot90", "tf.GradientTape.jacobian"],
        trigger="the image is not square",
        when={"order": 1, "mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.7"),
]


@pytest.mark.affects(">=2.7", symptom=r"(?s)ValueError: .*while vectorizing the jacobian")
@pytest.mark.parametrize("turns", [3, pytest.param(1, marks=pytest.mark.slow)])
def test_jacobian_is_a_permutation(repro, turns):
    repro.check_jacobian(turns=turns)


@pytest.mark.control
def test_jacobian_row_by_row(repro):
    repro.check_jacobian(vectorise=False)
