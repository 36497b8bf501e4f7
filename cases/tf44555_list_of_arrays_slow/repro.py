"""convert_to_tensor is hundreds of times as slow for a list of arrays as for their stack.

The list is read as a nested Python sequence, one number at a time, where one array is just copied.

Workaround: call np.stack first.
"""

import timeit

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
(v1 if hasattr(v1, "enable_eager_execution") else tf.contrib.eager).enable_eager_execution()


def conversion(count=10, dtype="int64", stack=False):
    """Workload: make one tensor of `count` images."""
    images = [np.full([64, 64, 3], index, dtype) for index in range(count)]
    return lambda: tf.convert_to_tensor(np.stack(images) if stack else images)


def stacked(count):
    return conversion(count, stack=True)()


if __name__ == "__main__":
    for stack in (False, True):
        seconds = min(timeit.repeat(conversion(stack=stack), number=1, repeat=3))
        print(f"stack={stack}: {1000 * seconds:.2f} ms")
