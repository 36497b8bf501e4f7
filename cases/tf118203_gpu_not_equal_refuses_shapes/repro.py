"""On a GPU, NotEqual raises for shapes that do not broadcast, though it was told to answer True.

Reported on 2.20. The attribute incompatible_shape_error=False, which the operators == and != set,
is honoured only on the CPU.

Workaround: compare under tf.device("cpu").
"""

import unittest

import tensorflow as tf


def ran_on(device, result):
    """Give the result as an array, unless TensorFlow fell back to another device."""
    if device.upper() not in result.device:
        raise unittest.SkipTest(f"this release does not run the op on the {device.upper()}")
    return result.numpy()


def check_unequal(device="", shapes=((3, 1), (1, 5, 2)), on_the_cpu=False):
    x, y = (tf.ones(shape) for shape in shapes)
    with tf.device("cpu" if on_the_cpu else None):
        same = tf.raw_ops.NotEqual(x=x, y=x, incompatible_shape_error=False)
        assert not ran_on(device, same).any()
        found = tf.raw_ops.NotEqual(x=x, y=y, incompatible_shape_error=False).numpy()
    assert found.tolist() is True, f"the answer is {found}"


if __name__ == "__main__":
    check_unequal()
