"""A purely imaginary constant comes back as zeros once a Session has run several like it.

The first runs are right, and then an identical new constant loses its values, with no error.

Workaround: feed the array to a placeholder.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def fetch_repeatedly(size=100, runs=6, dtype="complex128", fed=False):
    values = (np.arange(size) * 2j).astype(dtype)
    with tf.Graph().as_default(), v1.Session() as session:
        for run in range(1, runs + 1):
            if fed:
                tensor = v1.placeholder(dtype, [size])
                found = session.run(tf.identity(tensor), {tensor: values})
            else:
                found = session.run(tf.constant(values))
            assert np.array_equal(found, values), f"run {run} gives {found[:3].tolist()}"


if __name__ == "__main__":
    fetch_repeatedly()
