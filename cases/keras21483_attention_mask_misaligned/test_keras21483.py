import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/21483",
        area="keras",
        upstream="closed",
        ops=[
            "Attention()+mask()+Softmax",
            "Attention()+mask_zero()+Softmax",
            "Attention()+Masking()+Softmax",
            "AdditiveAttention()+mask()+Softmax",
            "AdditiveAttention()+mask_zero()+Softmax",
            "AdditiveAttention()+Masking()+Softmax",
        ],
        apis=["keras.layers.Attention|keras.layers.AdditiveAttention"],
        trigger="the values have a mask, and the batch has several examples",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.16,<2.21", symptom="example 0 has the wrong mask", when={"queries": 2})
@pytest.mark.affects(
    ">=2.16,<2.21", symptom=r"(?s)InvalidArgumentError.*Attention\.call", when={"queries": 5}
)
@pytest.mark.parametrize("queries", [2, 5])
@pytest.mark.examples(3)
@example(lengths=[1, 3])
@given(lengths=st.lists(st.integers(1, 3), min_size=2, max_size=5))
def test_each_example_has_its_own_mask(repro, queries, lengths):
    repro.check_padding_is_ignored(lengths, queries)


@pytest.mark.control
def test_batch_of_one_example(repro):
    repro.check_padding_is_ignored(lengths=[2])
