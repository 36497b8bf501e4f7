import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/56258",
        area="data",
        upstream="closed",
        pitfall=True,
        apis=["tf.data.Dataset.from_generator"],
        trigger="the generator yields small elements one at a time",
        finding="slow-call: input",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


def assert_keeps_up(repro, expect, source, batch):
    generated, sliced = (repro.reading.workload(each, batch) for each in (source, "slices"))
    expect.not_slower(generated, than=sliced, factor=8, agree=0)


@pytest.mark.affects(">=2.0", symptom="TooSlow")
@pytest.mark.parametrize("batch", [128, pytest.param(1024, marks=pytest.mark.slow)])
def test_generator_of_elements_keeps_up(repro, expect, batch):
    assert_keeps_up(repro, expect, "elements", batch)


@pytest.mark.control
def test_generator_of_batches_keeps_up(repro, expect):
    assert_keeps_up(repro, expect, "batches", 128)
