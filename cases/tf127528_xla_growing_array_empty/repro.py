"""Under XLA, a TensorArray with dynamic_size=True silently drops writes past its first size.

The compiled array cannot grow. Instead of refusing the function, XLA returns an empty tensor for an
array that starts at size 0, and only the last element for one that starts at size 1. Up to 2.12 it
refused both.

Workaround: create the array at its final size.
"""

import re

import tensorflow as tf

REFUSALS = "No registered 'TensorListResize'|Update dim size 1 greater than dynamic slice"


def check_copy(size=0):
    @tf.function(autograph=False, jit_compile=True)
    def copy(x):
        array = tf.TensorArray(x.dtype, size=size, dynamic_size=size < 3)
        _, array = tf.while_loop(
            lambda i, _: i < 3, lambda i, array: (i + 1, array.write(i, x[i])), (0, array)
        )
        return array.stack()

    try:
        found = copy(tf.constant([1, 2, 3])).numpy().tolist()
    except tf.errors.InvalidArgumentError as error:
        if size < 3 and re.search(REFUSALS, str(error)):
            return  # a refusal misleads nobody
        raise
    assert found == [1, 2, 3], f"the array holds {found}"


if __name__ == "__main__":
    check_copy()
