"""Dataset.from_generator is far slower than from_tensor_slices if its elements are small.

Each element costs a call from the runtime back into Python, however small it is. A model that is
fed this way spends its steps waiting for input, and batching afterwards saves none of the calls.

Workaround: let the generator yield whole batches.
"""

import timeit
from itertools import cycle

import numpy as np
import tensorflow as tf


def reading(source, batch=128):
    """Workload: the next batch of an endless stream of numbers."""
    numbers = np.arange(batch, dtype="float32")
    if source == "slices":
        dataset = tf.data.Dataset.from_tensor_slices(numbers).repeat().batch(batch)
    elif source == "elements":
        dataset = tf.data.Dataset.from_generator(lambda: cycle(numbers), tf.float32).batch(batch)
    else:
        dataset = tf.data.Dataset.from_generator(lambda: cycle([numbers]), tf.float32)
    batches = iter(dataset)
    return lambda: next(batches).numpy()


if __name__ == "__main__":
    for source in ("elements", "batches", "slices"):
        seconds = timeit.timeit(reading(source), number=20) / 20
        print(f"{source}: {1000 * seconds:.1f} ms")
