import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/37580",
        area="eager",
        upstream="closed",
        pitfall=True,
        apis=["tf.train.FloatList|tf.train.Int64List"],
        trigger="it is given an eager tensor",
        when={"mode": "eager"},
        finding="slow-call: elements",
    ),
    pytest.mark.needs(tf=[">=1.5,<2.10", ">=2.11"]),
]


@pytest.mark.affects(">=1.5", symptom="TooSlow")
@pytest.mark.parametrize("size", [80, pytest.param(400, marks=pytest.mark.slow)])
def test_tensor_is_as_quick_as_its_array(repro, expect, size):
    array = repro.listing.workload(size, through_numpy=True)
    expect.not_slower(repro.listing.workload(size), than=array, factor=10, agree=0)


@pytest.mark.control
def test_array_gives_the_values(repro):
    assert repro.listed_through_numpy(400) == [n / 4 for n in range(400)]
