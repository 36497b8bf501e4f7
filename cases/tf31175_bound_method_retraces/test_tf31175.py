import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/31175",
        area="functions",
        upstream="closed",
        pitfall=True,
        apis=["tf.function"],
        trigger="an argument is a bound method that is read anew for each call",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom=r"\d+ traces for \d+ calls with one method")
@pytest.mark.parametrize("calls", [5, pytest.param(30, marks=pytest.mark.slow)])
def test_equal_methods_reuse_a_trace(repro, calls):
    repro.check_traces(calls)


@pytest.mark.control
def test_method_read_once(repro):
    repro.check_traces(read_once=True)
