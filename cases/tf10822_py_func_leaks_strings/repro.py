"""The memory of each byte string that a py_func returns is lost.

The process grows by the length of the string with every run. The same bytes in a numeric array
are freed.

Workaround: return the bytes as an array of uint8.
"""

import resource

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def fetch_bytes(size=512 * 1024, as_array=False):
    """Workload: run a py_func that makes `size` new bytes."""

    def produce():
        return np.ones(size, "uint8") if as_array else b"x" * size

    with tf.Graph().as_default():
        (output,) = v1.py_func(produce, [], [tf.uint8 if as_array else tf.string])
        session = v1.Session()

    def step():
        assert len(session.run(output)) == size

    return step


def peak_megabytes_after(step, runs):
    for _ in range(runs):
        step()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    step = fetch_bytes()
    print(f"RSS after 10 runs: {peak_megabytes_after(step, 10):.0f} MB")
    print(f"RSS after 100 more: {peak_megabytes_after(step, 100):.0f} MB")
