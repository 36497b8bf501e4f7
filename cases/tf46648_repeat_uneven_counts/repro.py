"""The cost of tf.repeat follows the largest count, and not the size of the result.

It builds a mask with a row for each element and as many columns as the largest count. One large
count among many small ones thus takes quadratic time and memory.

Workaround: gather, with indices that searchsorted finds in the running total of the counts.
"""

import timeit

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def repeat_by_gather(values, counts):
    ends = tf.cumsum(counts)
    return tf.gather(values, tf.searchsorted(ends, tf.range(ends[-1]), side="right"))


def repeating(size=5000, uneven=True):
    """Workload: `size` ones, either all from the last element or one from each."""
    values = tf.ones([size], tf.int32)
    counts = tf.constant([0] * (size - 1) + [size] if uneven else [1] * size)
    return lambda: tf.repeat(values, counts)


if __name__ == "__main__":
    for uneven in (True, False):
        seconds = min(timeit.repeat(repeating(uneven=uneven), number=1, repeat=3))
        print(f"uneven={uneven}: {1000 * seconds:.1f} ms")
