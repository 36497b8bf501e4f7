import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/58108",
        area="keras",
        upstream="closed",
        apis=["keras.layers.RandomTranslation|keras.layers.RandomRotation"],
        trigger="it is given a batch in training",
        logs=["Using a while_loop for converting RngReadAndSkip"],
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.9,<2.12", symptom=r"the graph has \d+ loops")
@pytest.mark.parametrize(
    ("layer", "factors"),
    [
        ("RandomTranslation", [0.2, 0.2]),
        pytest.param("RandomRotation", [0.1], marks=pytest.mark.slow),
    ],
)
def test_batch_is_augmented_at_once(repro, layer, factors):
    repro.check_no_loops(layer, factors)


@pytest.mark.control
def test_single_image(repro):
    repro.check_no_loops(batched=False)
