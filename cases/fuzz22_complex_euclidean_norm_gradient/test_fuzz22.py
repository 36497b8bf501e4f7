import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="gradients",
        apis=["tf.math.reduce_euclidean_norm"],
        trigger="the input is complex",
        when={"order": 1, "op": "EuclideanNorm", "if": "'complex' in str(dtype)", "common": True},
    ),
    pytest.mark.needs(tf=">=2.1"),
]


@pytest.mark.affects(">=2.1", symptom="the gradient is")
@pytest.mark.parametrize("phase", [1j, (0.6 - 0.8j)])
def test_a_unit_vector_has_the_right_gradient(repro, phase):
    repro.check_gradient(phase)


@pytest.mark.control
def test_tf_norm(repro):
    repro.check_gradient(plain_norm=True)
