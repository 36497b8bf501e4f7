import pytest

pytestmark = [
    pytest.mark.report(
        None,
        area="sparse",
        apis=["tf.sparse.add"],
        trigger="two entries add up to the least value of int32 or int64",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.0", symptom=r"the sum is \[0\]")
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_the_least_integer_is_kept(repro, dtype):
    repro.check_sum(dtype)


@pytest.mark.control
def test_a_dense_second_term(repro):
    repro.check_sum(dense=True)
