"""Under XLA, a TensorArray with dynamic_size=True silently drops writes past its first size.

The compiled array cannot grow, and XLA's documentation says that such writes do not compile. Up to
2.12 they are indeed refused. From 2.13 an array that starts at size 1 returns only its last
element, and from 2.17 one that starts at size 0 returns an empty tensor.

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
