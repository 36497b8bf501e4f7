import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/30466",
        area="math",
        upstream="closed",
        apis=["tf.linalg.eigh"],
        trigger="it runs on a GPU, on a large batch of small matrices",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="TooSlow", device="gpu")
@pytest.mark.examples(3)
@example(batch=2000, size=2)  # a fiftieth of the report's batch
@given(batch=st.integers(500, 2000), size=st.integers(2, 4))
def test_device_keeps_up_with_the_cpu(repro, expect, device, batch, size):
    in_place, on_the_cpu = (
        repro.eigenvalues.workload(device, solver, batch, size) for solver in (device, "cpu")
    )
    expect.not_slower(in_place, than=on_the_cpu, factor=10, agree=1e-4)


@pytest.mark.control
def test_eigenvalues_from_the_cpu_equal_numpy(repro, device):
    repro.check_eigenvalues(device, solver="cpu")
