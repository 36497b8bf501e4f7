"""A parallel map deadlocks if its py_function calls a tf.function that holds a cond.

Each py_function occupies an inter-op thread until its callback returns, and the cond inside needs a
thread of that same pool. With more parallel calls than threads, none is left for it.

Workaround: map the tf.function itself, with no py_function in between.
"""

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


@tf.function
def collatz(n):
    return tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1)


def through_python(n):
    return tf.py_function(collatz, [n], tf.int64)


def mapped(count=32, threads=2, parallel_calls=8, direct=False):
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    dataset = tf.data.Dataset.range(count).map(
        collatz if direct else through_python, parallel_calls
    )
    return [int(element) for element in dataset]


if __name__ == "__main__":
    assert len(mapped()) == 32
