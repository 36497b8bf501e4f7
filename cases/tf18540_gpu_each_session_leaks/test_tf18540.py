import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/18540",
        area="session",
        upstream="closed",
        apis=["tf.compat.v1.Session"],
        trigger="many sessions are opened and closed on a GPU",
    ),
    pytest.mark.needs(tf=">=2.8"),  # 2.5 cannot count a CPU's memory
    pytest.mark.env(TF_CPU_ALLOCATOR_USE_BFC="true", TF_ENABLE_ONEDNN_OPTS="0"),
]


@pytest.mark.affects(symptom="Growth: device_memory", device="gpu")
@pytest.mark.examples(3)
@example(size=1000, steps=100)
@given(size=st.integers(1, 10_000), steps=st.integers(16, 100))
def test_closed_sessions_leave_nothing(repro, expect, device, size, steps):
    expect.steady(repro.sessions.workload(device, size), "device_memory", steps=steps)


@pytest.mark.control
def test_one_session_stays_the_same(repro, expect, device):
    expect.steady(repro.sessions.workload(device, reopen=False), "device_memory", steps=16)
