import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/17315",
        area="session",
        upstream="closed",
        apis=["tf.compat.v1.Session", "tf.compat.v1.placeholder"],
        trigger="a large array that is fed is read-only",
    ),
    pytest.mark.needs(device="cpu"),
]


@pytest.mark.affects(">=1.2,<1.10", symptom="TooSlow")
@pytest.mark.parametrize("megabytes", [40, pytest.param(100, marks=pytest.mark.slow)])
def test_read_only_feed_is_as_fast(repro, expect, megabytes):
    read_only, writable = (repro.feed.workload(flag, megabytes) for flag in (False, True))
    expect.not_slower(read_only, than=writable, factor=10, agree=0)


@pytest.mark.control
def test_writable_feed_arrives(repro):
    assert repro.first_element(writable=True) == 1
