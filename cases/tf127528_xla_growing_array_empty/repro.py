"""Under XLA, a TensorArray with dynamic_size=True silently drops writes past its first size.

The compiled array cannot grow. Instead of refusing the function, XLA returns an empty tensor for an
array that starts at size 0, and only the last element for one that starts at size 1. Up to 2.12 it
refused both.

Workaround: create the array at its final size.
"""

import re

import tensorflow as tf

REFUSALS = "No registered 'TensorListResize'|Update dim size 1 greater than dynamic slice"


def check_copy(size=0, steps=3):
    @tf.function(autograph=False, jit_compile=True)
    def copy(x):
        array = tf.TensorArray(x.dtype, size=size, dynamic_size=size < steps)
        _, array = tf.while_loop(
            lambda i, _: i < steps, lambda i, array: (i + 1, array.write(i, x[i])), (0, array)
        )
        return array.stack()

    values = list(range(1, steps + 1))
    try:
        found = copy(tf.constant(values)).numpy().tolist()
    except tf.errors.InvalidArgumentError as error:
        if size < steps and re.search(REFUSALS, str(error)):
            return  # a refusal misleads nobody
        raise
    assert found == values, f"the array holds {found}"


if __name__ == "__main__":
    check_copy()
