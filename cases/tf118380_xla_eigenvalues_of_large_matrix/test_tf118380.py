import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/118380",
        area="xla",
        upstream="open",
        ops=["XLA+SelfAdjointEigV2"],
        apis=["tf.linalg.eigvalsh"],
        trigger="the squares of the entries overflow or underflow",
        when={
            "mode": "xla",
            "op": "SelfAdjointEigV2",
            "if": "dtype == 'float32' and (abs(x).max() > 2e19 or 0 < abs(x).max() < 1e-23)",
        },
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5,<2.22", symptom=r"the eigenvalues are \[1\.0, 1\.0\]")
@pytest.mark.parametrize("entry", [3e19, pytest.param(1e-25, marks=pytest.mark.slow)])
def test_eigenvalues_scale_with_the_matrix(repro, entry):
    repro.check_eigenvalues(entry)


@pytest.mark.control
def test_matrix_rescaled(repro):
    repro.check_eigenvalues(rescale=True)
