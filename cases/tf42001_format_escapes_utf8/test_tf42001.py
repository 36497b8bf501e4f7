import pytest

pytestmark = [
    pytest.mark.report(
        "https://github.com/tensorflow/tensorflow/issues/42001",
        area="strings",
        upstream="closed",
        ops=["StringFormat"],
        apis=["tf.strings.format"],
        trigger="a string has letters that are not ASCII",
    ),
    pytest.mark.needs(tf=">=1.12"),
]

each_word = pytest.mark.parametrize("word", ["grün", "緑色"], ids=["two_bytes", "three_bytes"])


@pytest.mark.affects(">=1.12,<2.4", symptom=r"the text is .*\\3\d\d\\2\d\d")
@each_word
def test_format_keeps_the_word(repro, word):
    repro.check_word_is_kept(word)


@pytest.mark.control
@each_word
def test_join_keeps_the_word(repro, word):
    repro.check_word_is_kept(word, join=True)
