"""An int32 matrix product takes many times as long as the same product in float32.

Both types are four bytes wide, and releases before and after keep them within a small factor. The
size of the gap depends on the CPU's vector instructions. Its cause has not been established.

Workaround: multiply in floating point and cast back, if every sum is small enough to be exact.
"""

import timeit

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def matrix(size):
    return np.random.RandomState(0).randint(0, 10, [size, size])


def square(dtype, size=384, multiply_in=None):
    """Workload: a variable times itself, on one thread."""
    with tf.Graph().as_default() as graph:
        variable = tf.Variable(matrix(size).astype(dtype))
        operand = tf.cast(variable, multiply_in or dtype)
        product = tf.cast(tf.matmul(operand, operand), dtype)
    config = v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    session = v1.Session(graph=graph, config=config)
    session.run(variable.initializer)
    return lambda: session.run(product)


def check_square(size, multiply_in):
    product = square("int32", size, multiply_in)()
    np.testing.assert_array_equal(product, matrix(size).dot(matrix(size)))


if __name__ == "__main__":
    for dtype in ("int32", "float32"):
        seconds = min(timeit.repeat(square(dtype), number=1, repeat=10))
        print(f"{dtype}: {1000 * seconds:.1f} ms")
