"""np.array on a list of eager tensors is thousands of times slower than on their values.

NumPy before 1.19 treats each tensor in the list as a sequence, and so runs a slicing op for every
element. The cure lies in NumPy: the releases that show it are those installed with an older one.

Workaround: call .numpy() on each tensor first, or upgrade NumPy.
"""

import timeit

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def to_array(numpy_first, shape=(4, 200)):
    """Workload: turn a list of eager vectors into a matrix."""
    v1.enable_eager_execution()
    rows = [tf.constant(row) for row in np.arange(np.prod(shape), dtype="float32").reshape(shape)]
    return lambda: np.array([row.numpy() for row in rows] if numpy_first else rows)


def converted(numpy_first, shape):
    return to_array(numpy_first, shape)()


if __name__ == "__main__":
    for numpy_first in (False, True):
        seconds = min(timeit.repeat(to_array(numpy_first), number=1, repeat=3))
        print(f"numpy_first={numpy_first}: {1000 * seconds:.3f} ms")
