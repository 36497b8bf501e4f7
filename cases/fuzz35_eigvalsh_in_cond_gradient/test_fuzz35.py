import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="xla",
        apis=["tf.linalg.eigvalsh", "tf.cond"],
        trigger="a compiled cond with eigvalsh in a branch is differentiated",
        when={"order": 1, "mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5,<2.7", ">=2.11", symptom="(?s)InvalidArgumentError.*branch")
@pytest.mark.affects(">=2.7,<2.11", symptom="SIGABRT.*left_branch_shape")
@pytest.mark.parametrize("size", [2])
def test_the_gradient_of_the_trace_is_the_identity(repro, size):
    repro.check_gradient(size)


@pytest.mark.control
def test_eigenvalues_from_eigh(repro):
    repro.check_gradient(eigh=True)
