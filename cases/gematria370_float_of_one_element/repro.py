"""With NumPy 2.4, float() and int() raise TypeError for a tensor of one element that is no scalar.

An eager tensor converts itself through its NumPy array. NumPy deprecated that for arrays with
dimensions in 1.25 and forbids it from 2.4 on, so the release of NumPy decides, and not that of
TensorFlow. A prediction of shape (1, 1) is a common case.

Workaround: apply tf.squeeze first, or use tensor.numpy().item().
"""

import tensorflow as tf


def check_conversion(kind="float", shape=(1, 1), squeeze=False):
    tensor = tf.fill(shape, 3.0)
    convert = {"float": float, "int": int}[kind]
    assert convert(tf.squeeze(tensor) if squeeze else tensor) == 3


if __name__ == "__main__":
    check_conversion()
