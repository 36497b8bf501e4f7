import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/keras/issues/19990",
        area="keras",
        upstream="closed",
        apis=["keras.optimizers.Adam|keras.optimizers.AdamW|keras.optimizers.SGD"],
        trigger="gradient_accumulation_steps is set, with Adam or with weight decay",
    ),
    pytest.mark.needs(tf=">=2.16"),
]


differs = pytest.mark.affects(">=2.16,<2.17.1", symptom=r"accumulation leads to 0\.(936|657),")


@pytest.mark.parametrize(
    ("optimizer", "weight_decay"),
    [
        pytest.param("Adam", None, marks=differs),
        pytest.param("SGD", 0.5, marks=differs),
        pytest.param("SGD", None, marks=pytest.mark.control),
    ],
)
@pytest.mark.examples(3)
@example(steps=3)
@given(steps=st.integers(2, 8))
def test_accumulation_equals_a_large_batch(repro, optimizer, weight_decay, steps):
    repro.check_step(optimizer, weight_decay, steps)
