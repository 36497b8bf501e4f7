import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/33623",
        area="strings",
        upstream="closed",
        apis=["tf.compat.v1.strings.split"],
        trigger="the string is a scalar",
    ),
    pytest.mark.needs(tf=">=1.14"),
]

each_text = pytest.mark.parametrize(("text", "separator"), [("red green", None), ("a,,b", ",")])


def python_split(text, separator):
    return [word.encode() for word in text.split(separator)]


@pytest.mark.affects(">=1.14,<2.2", symptom="AttributeError.*to_sparse")
@each_text
def test_scalar_is_split(repro, text, separator):
    assert repro.words(text, separator) == python_split(text, separator)


@pytest.mark.control
@each_text
def test_list_of_one_is_split(repro, text, separator):
    assert repro.words([text], separator) == python_split(text, separator)
