import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/115982",
        area="shapes",
        upstream="open",
        apis=["tf.nn.local_response_normalization|tf.nn.lrn"],
        trigger="it runs on a GPU, and the input is empty",
        logs=["Check failed: cudnnSetTensorNdDescriptor"],
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(symptom="SIGABRT: Check failed: cudnnSetTensorNdDescriptor", device="gpu")
@pytest.mark.examples(4)
@example(shape=[1, 1, 1, 0])  # from report 115983, of the same abort
@given(shape=st.permutations([0, 2, 3, 8]))
def test_empty_input_is_survived(repro, device, shape):
    repro.check_empty(device, shape)


@pytest.mark.control
def test_input_with_elements(repro, device):
    repro.check_ordinary(device)
