import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/1727",
        area="session",
        upstream="closed",
        apis=["tf.compat.v1.Session"],
        trigger="another process needs the GPU's memory after a Session has closed",
    ),
    pytest.mark.needs(tf=">=1.15"),
    pytest.mark.env(TF_ENABLE_ONEDNN_OPTS="0"),
]


@pytest.mark.affects(symptom="closing gives back", device="gpu")
@pytest.mark.examples(3)
@example(megabytes=256)
@given(megabytes=st.integers(64, 256))
def test_closing_gives_memory_back(repro, expect, device, megabytes):
    with expect.alone():
        repro.check_given_back(device, megabytes)


@pytest.mark.control
def test_later_sessions_reuse_the_memory(repro, expect, device):
    with expect.alone():
        repro.check_reused(device, megabytes=64, sessions=4)
