"""tf.strings.format writes the letters of a string that are not ASCII as octal escapes.

It escapes the tensor byte by byte, so each byte of a UTF-8 character becomes four characters.

Workaround: build the text with tf.strings.join.
"""

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_word_is_kept(word, join=False):
    with tf.Graph().as_default(), v1.Session() as session:
        tensor = tf.constant(word)
        text = tf.strings.join(["<", tensor, ">"]) if join else tf.strings.format("<{}>", tensor)
        found = session.run(text).decode()
    assert word in found, f"the text is {found}"


if __name__ == "__main__":
    check_word_is_kept("grün")
