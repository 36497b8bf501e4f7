import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = pytest.mark.report(
    "https://github.com/tensorflow/tensorflow/issues/115732",
    area="math",
    upstream="open",
    ops=["float16()+Mean"],
    apis=["tf.reduce_mean"],
    trigger="more than 65,504 float16 values are averaged",
    when={
        "op": "Mean",
        "if": "dtype == 'float16' and prod(take(shapes[0], y)) > 65519",
        "common": True,
    },
)


@pytest.mark.affects(">=1.2", symptom=r"got 0\.0 for")
@pytest.mark.examples(3)
@example(count=70_000)
@given(count=st.integers(66_000, 200_000))
def test_mean_of_more_values_than_float16_can_count(repro, count):
    repro.check_mean(count)


@pytest.mark.control
@pytest.mark.parametrize(("count", "accumulate_in"), [(70_000, "float32"), (60_000, "float16")])
def test_mean_with_a_count_that_fits(repro, count, accumulate_in):
    repro.check_mean(count, accumulate_in=accumulate_in)
