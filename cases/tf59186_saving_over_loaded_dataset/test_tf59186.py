import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/59186",
        area="data",
        upstream="closed",
        ops=["LoadDataset+ConcatenateDataset+SaveDataset"],
        apis=["tf.data.Dataset.save", "tf.data.Dataset.load"],
        trigger="a dataset is saved to the folder that it reads from",
    ),
    pytest.mark.needs(tf=">=2.10"),
]


@pytest.mark.affects(">=2.10", symptom=r"the folder holds \[(3, 4|20)\]")
@pytest.mark.parametrize(("old", "added"), [(3, 2), pytest.param(20, 1, marks=pytest.mark.slow)])
def test_old_elements_are_kept(repro, old, added):
    repro.check_extended(old, added)


@pytest.mark.control
def test_saving_to_another_folder(repro):
    repro.check_extended(destination="second")
