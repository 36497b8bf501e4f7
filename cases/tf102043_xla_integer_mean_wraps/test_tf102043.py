import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/102043",
        area="xla",
        upstream="open",
        apis=["tf.reduce_mean"],
        trigger="the sum of int32 values does not fit in int32",
        when={
            "mode": "xla",
            "op": "Mean",
            "if": "dtype == 'int32' and abs(x.sum(dtype=float)) >= 2**31",
            "common": True,
        },
    ),
    pytest.mark.needs(tf=">=2.5"),
]


@pytest.mark.affects(">=2.5,<2.22", symptom=r"the mean is -(147483648|431655)$")
@pytest.mark.parametrize(
    ("value", "count"), [(2 * 10**9, 2), pytest.param(10**6, 3000, marks=pytest.mark.slow)]
)
def test_mean_of_equal_values(repro, value, count):
    repro.check_mean(value, count)


@pytest.mark.control
def test_widened_first(repro):
    repro.check_mean(widen=True)
