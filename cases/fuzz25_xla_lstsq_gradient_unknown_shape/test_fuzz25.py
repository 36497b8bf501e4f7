import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="xla",
        apis=["tf.linalg.lstsq"],
        trigger="the size of the matrix is unknown",
        when={"order": 1, "mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5,<2.7", symptom="then and else branches do not match")
@pytest.mark.affects(">=2.17", symptom="dynamic_size != nullptr")
@pytest.mark.parametrize("rows", [4])
def test_the_gradient_compiles(repro, rows):
    repro.check_gradient(rows)


@pytest.mark.control
def test_a_static_shape(repro):
    repro.check_gradient(static=True)
