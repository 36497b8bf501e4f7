"""Every eager call of tf.py_function keeps its result alive.

The tensor that the callback returns outlives the caller's last reference and a garbage collection.
Weak references show this exactly. RSS does not, since malloc lets it grow on fixed releases too.

Workaround: in eager mode, call the Python function directly.
"""

import gc
import weakref

import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def check_results_are_freed(calls=20, shape=(4,), direct=False):
    results = []

    def increment(x):
        result = x + 1
        results.append(weakref.ref(result))
        return result

    x = tf.zeros(shape)
    for _ in range(calls):
        x = increment(x) if direct else tf.py_function(increment, [x], tf.float32)
    np.testing.assert_array_equal(x.numpy(), np.full(shape, calls))
    del x
    gc.collect()
    alive = sum(result() is not None for result in results)
    assert alive <= 2, f"{alive} of {calls} results are still alive"


if __name__ == "__main__":
    check_results_are_freed()
