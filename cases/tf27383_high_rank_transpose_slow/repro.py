"""On a CPU, a transpose of high rank is much slower than the same move at rank 3.

Axes that stay next to each other could be merged into one, which moves the same elements to the
same places. The time shows that the cost follows the rank as written.

Workaround: reshape to merge such axes, transpose, and reshape back.
"""

import timeit

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)

# On a busy machine, waking a thread pool would cost more than the fast way itself.
ONE_THREAD = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)


def swap_groups(merged, dtype="float64", group=6):
    """Workload: of three groups of axes of length 2, swap the first two."""
    shape, axes = [2] * 3 * group, list(range(3 * group))
    with tf.Graph().as_default():
        x = v1.Variable(np.arange(8**group, dtype=dtype).reshape(shape))
        if merged:
            moved = tf.transpose(tf.reshape(x, [2**group] * 3), [1, 0, 2])
        else:
            moved = tf.transpose(x, axes[group : 2 * group] + axes[:group] + axes[2 * group :])
        flat = tf.reshape(moved, [-1])
        session = v1.Session(config=ONE_THREAD)
        session.run(x.initializer)
    return lambda: session.run(flat)


def check_merged():
    expected = np.arange(64**3).reshape(64, 64, 64).swapaxes(0, 1).ravel()
    np.testing.assert_array_equal(swap_groups(merged=True)(), expected)


if __name__ == "__main__":
    for merged in (False, True):
        seconds = min(timeit.repeat(swap_groups(merged), number=1, repeat=5))
        print(f"merged={merged}: {1000 * seconds:.2f} ms")
