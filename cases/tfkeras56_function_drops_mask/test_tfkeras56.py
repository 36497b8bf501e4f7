import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/keras-team/tf-keras/issues/56",
        area="keras",
        upstream="open",
        ops=[
            "MultiHeadAttention()+function()+mask_zero()",
            "MultiHeadAttention()+function()+Masking()",
        ],
        apis=["keras.layers.MultiHeadAttention", "tf.function"],
        trigger="a masked tensor is an argument of the tf.function",
    ),
    pytest.mark.needs(tf=">=2.10"),
]


@pytest.mark.affects(">=2.10", symptom="the padding changes the other steps")
@pytest.mark.parametrize("padding", [2, pytest.param(1, marks=pytest.mark.slow)])
def test_mask_reaches_a_decorated_call(repro, padding):
    repro.check_padding_is_ignored(padding)


@pytest.mark.control
def test_function_around_the_whole_model(repro):
    repro.check_padding_is_ignored(decorated=False)
