"""On a CPU, a float16 matrix product takes many times as long as the same product in float32.

Casting to float32, multiplying and casting back is about as fast as float32 itself, so the cost
lies in the kernel and not in the type.

Workaround: cast to float32 for the product.
"""

import timeit

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def square(dtype, size=192, multiply_in=None):
    """Workload: a variable times itself, on one thread. Its sums are exact in either type."""
    with tf.Graph().as_default() as graph:
        variable = tf.Variable(np.random.RandomState(0).randint(0, 2, [size, size]).astype(dtype))
        operand = tf.cast(variable, multiply_in or dtype)
        product = tf.cast(tf.matmul(operand, operand), dtype)
    config = v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    session = v1.Session(graph=graph, config=config)
    session.run(variable.initializer)
    return lambda: session.run(product)


if __name__ == "__main__":
    for dtype in ("float16", "float32"):
        seconds = min(timeit.repeat(square(dtype), number=1, repeat=5))
        print(f"{dtype}: {1000 * seconds:.1f} ms")
