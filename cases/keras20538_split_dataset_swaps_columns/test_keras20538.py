import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/20538",
        area="data",
        upstream="closed",
        ops=["split_dataset()+TensorSliceDataset"],
        apis=["keras.utils.split_dataset"],
        trigger="the elements are OrderedDicts whose keys are not in alphabetical order",
    ),
    pytest.mark.needs(tf=">=2.10"),
]


@pytest.mark.affects(">=2.16.2,<2.18.1", symptom=r"the row \{.*\} has become")
@pytest.mark.parametrize(
    "names", [("price", "rooms", "age"), pytest.param(("y", "x"), marks=pytest.mark.slow)]
)
def test_values_stay_under_their_keys(repro, names):
    repro.check_columns(names)


@pytest.mark.control
def test_plain_dicts(repro):
    repro.check_columns(ordered=False)
