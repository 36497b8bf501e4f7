"""The 1.x strings.split raises AttributeError for a scalar string.

Splitting a scalar gives a plain tensor of words. The wrapper takes it for a RaggedTensor and calls
its to_sparse.

Workaround: put the string in a list.
"""

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def words(text, separator=None):
    return tf.compat.v1.strings.split(text, separator).values.numpy().tolist()


if __name__ == "__main__":
    assert words("red green") == [b"red", b"green"]
