import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/serengil/retinaface/issues/97",
        area="keras",
        upstream="closed",
        change=True,
        apis=["keras.Input|keras.layers.Input"],
        trigger="a TensorFlow function is applied to a symbolic Keras tensor outside a layer",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(
    ">=2.16", symptom="ValueError: A KerasTensor cannot be used as input to a TensorFlow function"
)
@pytest.mark.parametrize("function", ["shape", pytest.param("concat", marks=pytest.mark.slow)])
def test_function_becomes_part_of_the_model(repro, function):
    repro.check_model(function)


@pytest.mark.control
def test_function_inside_a_layer(repro):
    repro.check_model(in_layer=True)
