import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/57741",
        area="saved model",
        upstream="closed",
        apis=[
            "keras.layers.StringLookup|keras.layers.TextVectorization",
            "tf.saved_model.save|keras.Model.save",
        ],
        trigger="the vocabulary is a long Python list",
    ),
    pytest.mark.needs(tf=">=2.6"),
]


@pytest.mark.affects(">=2.6", symptom=r"saving makes \d+ calls a word")
@pytest.mark.parametrize("words", [500, pytest.param(5000, marks=pytest.mark.slow)])
def test_saving_does_not_visit_each_word(repro, words):
    repro.check_calls(words)


@pytest.mark.control
def test_vocabulary_as_an_array(repro):
    repro.check_calls(as_array=True)
