import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/12071",
        area="gradients",
        upstream="open",
        ops=["norm()+SqrtGrad"],
        apis=["tf.norm|tf.linalg.norm"],
        trigger="the gradient is taken where a vector is all zeros",
        when={"order": 1},
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0,<2.22", symptom=r"the gradient is .*\[nan")
@pytest.mark.parametrize(
    "rows",
    [[[3, 4], [0, 0]], pytest.param([[0]], marks=pytest.mark.slow)],
    ids=["two_rows", "one_element"],
)
def test_gradient_is_the_direction_or_zero(repro, rows):
    repro.check_gradient(rows)


@pytest.mark.control
def test_small_constant_under_the_root(repro):
    repro.check_gradient(by_norm=False)
