import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/59608",
        area="random",
        upstream="closed",
        change=True,
        ops=["set_seed()+Dense()", "set_seed()+Conv2D()"],
        apis=[
            "tf.random.set_seed",
            "keras.initializers.GlorotUniform|keras.layers.Dense|keras.layers.Conv2D",
        ],
        trigger="only TensorFlow's global seed is set before Keras makes weights",
    ),
    pytest.mark.needs(tf=">=2.0"),
]


@pytest.mark.affects(">=2.10", symptom="the same global seed gave other weights")
@pytest.mark.parametrize(
    "initializer", ["glorot_uniform", pytest.param("he_normal", marks=pytest.mark.slow)]
)
def test_global_seed_decides_the_weights(repro, initializer):
    repro.check_repeatable(initializer)


@pytest.mark.control
def test_python_seeded_too(repro):
    repro.check_repeatable(seed_python=True)
