import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="xla",
        apis=["tf.TensorArray", "tf.while_loop"],
        trigger="a long loop fills a TensorArray",
        when={"order": 1, "mode": "xla"},
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5", symptom="TooSlow")
@pytest.mark.parametrize("trips", [100])
def test_time_is_linear_in_the_trips(repro, expect, trips):
    long, short = repro.differentiate.workload(16 * trips), repro.differentiate.workload(trips, 16)
    expect.not_slower(long, than=short, factor=3, agree=1e-9)


@pytest.mark.control
def test_without_xla(repro, expect):
    long = repro.differentiate.workload(1600, compiled=False)
    expect.not_slower(long, than=repro.differentiate.workload(100, 16, compiled=False), factor=3)
