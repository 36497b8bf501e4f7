"""Feeding a read-only array costs a copy of all of it.

From 1.2 a session uses an aligned array in place, but until 1.10 only if it was writable. Before
1.2 every feed is copied, so the two are equally slow.

Workaround: feed a writable array.
"""

import timeit

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def aligned_ones(megabytes):
    """Only an array that starts at a multiple of 64 bytes is sure to be used in place."""
    length = megabytes * 10**6 // 4
    spare = np.ones(length + 16, "float32")
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + length]


def feed(writable, megabytes=40):
    """Workload: feed a large array, and fetch its first element."""
    array = aligned_ones(megabytes)
    array.flags.writeable = writable
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, [None])
        first = x[0]
        session = v1.Session()
    return lambda: session.run(first, {x: array})


def first_element(writable):
    return feed(writable, megabytes=1)()


if __name__ == "__main__":
    for writable in (False, True):
        seconds = min(timeit.repeat(feed(writable), number=1, repeat=4))
        print(f"writable={writable}: {1000 * seconds:.2f} ms")
