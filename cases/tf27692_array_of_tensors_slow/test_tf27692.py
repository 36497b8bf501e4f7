import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/27692",
        area="eager",
        upstream="closed",
        apis=["numpy.array|numpy.asarray"],
        trigger="NumPy before 1.19 is given a list of eager tensors",
        when={"mode": "eager"},
        finding="slow-call: elements",
    ),
    pytest.mark.needs(tf=">=1.13"),
]


@pytest.mark.affects(">=1.13,<2.4", symptom="TooSlow", depends_on="the version of NumPy")
@pytest.mark.parametrize("shape", [(4, 50), pytest.param((4, 200), marks=pytest.mark.slow)])
def test_tensors_convert_as_fast_as_arrays(repro, expect, shape):
    tensors, arrays = (repro.to_array.workload(flag, shape) for flag in (False, True))
    expect.not_slower(tensors, than=arrays, factor=50, agree=0)


@pytest.mark.control
def test_numpy_first_keeps_the_values(repro):
    assert repro.converted(numpy_first=True, shape=(2, 3)).tolist() == [[0, 1, 2], [3, 4, 5]]
