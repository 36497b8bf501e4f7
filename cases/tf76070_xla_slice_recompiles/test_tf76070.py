import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/76070",
        area="xla",
        upstream="open",
        apis=["tf.slice"],
        trigger="the offset is an argument of a compiled function, and changes from call to call",
    ),
    pytest.mark.needs(tf=">=2.5"),
]


def assert_moving_is_free(repro, expect, **arguments):
    moving, fixed = (repro.windows.workload(flag, **arguments) for flag in (True, False))
    expect.not_slower(moving, than=fixed, factor=3)


@pytest.mark.affects(">=2.5", symptom="TooSlow")
@pytest.mark.parametrize("size", [4, pytest.param(1000, marks=pytest.mark.slow)])
def test_new_offset_costs_what_an_old_one_does(repro, expect, size):
    assert_moving_is_free(repro, expect, size=size)


@pytest.mark.control
def test_window_by_gather(repro, expect):
    assert_moving_is_free(repro, expect, by_gather=True)
