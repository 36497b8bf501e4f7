"""tf.train.FloatList is hundreds of times as slow for an eager tensor as for its array.

The protocol buffer iterates over what it is given, and iterating over a tensor runs a slicing op
for each element. 2.10 refuses the tensor with a TypeError.

Workaround: pass tensor.numpy().
"""

import timeit

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
(v1 if hasattr(v1, "enable_eager_execution") else tf.contrib.eager).enable_eager_execution()


def listing(size=400, through_numpy=False):
    """Workload: put a tensor's values into a FloatList."""
    tensor = tf.constant(np.arange(size, dtype="float32") / 4)
    return lambda: list(tf.train.FloatList(value=tensor.numpy() if through_numpy else tensor).value)


def listed_through_numpy(size):
    return listing(size, through_numpy=True)()


if __name__ == "__main__":
    for through_numpy in (False, True):
        seconds = min(timeit.repeat(listing(through_numpy=through_numpy), number=1, repeat=3))
        print(f"through_numpy={through_numpy}: {1000 * seconds:.2f} ms")
