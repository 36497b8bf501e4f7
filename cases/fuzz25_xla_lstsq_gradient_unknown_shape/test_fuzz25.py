import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="xla",
        apis=["tf.linalg.lstsq"],
        trigger="the size of the matrix is unknown",
        when={"order": 1, "mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.12"),  # before, XLA fails on a cond inside lstsq
]


@pytest.mark.affects(">=2.16", symptom="dynamic_size != nullptr")
@pytest.mark.parametrize("rows", [4])
def test_the_gradient_compiles(repro, rows):
    repro.check_gradient(rows)


@pytest.mark.control
def test_a_static_shape(repro):
    repro.check_gradient(static=True)
