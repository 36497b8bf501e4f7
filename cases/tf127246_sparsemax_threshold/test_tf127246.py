import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/127246",
        area="keras",
        upstream="open",
        ops=["sparsemax()+TopKV2"],
        apis=["keras.activations.sparsemax|keras.ops.sparsemax"],
        trigger="more than one logit lies above the threshold",
        when={"op": "TopKV2", "inside": "sparsemax"},
    ),
    pytest.mark.needs(tf=">=2.19"),
]


@pytest.mark.affects(">=2.19,<2.22", symptom=r"sums to 0\.60")
@pytest.mark.examples(3)
@example(logits=[0.4, 0.0, -3.0])
@given(logits=st.lists(st.integers(-20, 20).map(lambda n: n / 10), min_size=2, max_size=8))
def test_sparsemax_projects_onto_the_simplex(repro, logits):
    repro.check_sparsemax(logits)


@pytest.mark.control
def test_threshold_found_by_sorting(repro):
    repro.check_sparsemax(own=True)
