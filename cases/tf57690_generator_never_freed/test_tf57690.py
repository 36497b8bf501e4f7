import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/57690",
        area="data",
        upstream="closed",
        ops=["GeneratorDataset"],
        apis=["tf.data.Dataset.from_generator"],
        trigger="a loop makes datasets whose generators refer to data",
        finding="leak: closures",
    ),
    pytest.mark.needs(tf=">=1.8"),
]


@pytest.mark.affects(">=1.8,<2.22", symptom=r"(\d+) of \1 payloads are still alive")
@pytest.mark.examples(1)
@example(datasets=4)
@given(datasets=st.integers(3, 8))
def test_payloads_die_with_their_datasets(repro, datasets):
    repro.check_released(datasets)


@pytest.mark.control
def test_emptying_the_container_frees_them(repro):
    repro.check_released(datasets=3, empty_afterwards=True)
