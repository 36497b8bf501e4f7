"""Under XLA, tf.slice is compiled again for each new offset, though its size never changes.

The offset is a tensor, so the function is traced only once and no warning appears. But a call with
an offset that is new takes as long as a compilation, and one with an old offset does not.

Workaround: use tf.gather with offset + tf.range(size).
"""

import itertools
import timeit

import tensorflow as tf

LENGTH = 100_000


def windows(moving, size=4, by_gather=False):
    """Workload: `size` numbers, from a new offset each time or always from the same."""

    @tf.function(autograph=False, jit_compile=True)
    def window(values, offset):
        if by_gather:
            return tf.gather(values, offset + tf.range(size))
        return tf.slice(values, [offset], [size])

    values = tf.range(LENGTH, dtype=tf.float32)
    offsets = itertools.cycle(range(LENGTH - size) if moving else [0])
    return lambda: window(values, tf.constant(next(offsets))).numpy()


if __name__ == "__main__":
    for moving in (True, False):
        seconds = min(timeit.repeat(windows(moving), number=1, repeat=5))
        print(f"moving={moving}: {1000 * seconds:.2f} ms")
