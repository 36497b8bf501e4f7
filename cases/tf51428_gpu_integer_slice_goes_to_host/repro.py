"""On a GPU, slicing an int32 or int16 tensor is much slower than slicing an int64 one.

Reported on 2.5.0 with a V100: times of 35 for int16 and 23 for int32, against 5.3 for int64 and
2.6 for float32. The GPU's kernel for int32 works in the host's memory, and report 37065 finds none
for int16. So a tensor that is made on the card and used there is copied to the host and back.

Workaround: slice int64 or floats.
"""

import timeit
import unittest

import numpy as np
import tensorflow as tf


def pixels(side):
    return np.random.RandomState(0).randint(100, size=[side, side]).astype("float32")


def slicing(device, dtype, side=2048):
    """Workload: make integers on the device, cut their border off, and use them there."""
    with tf.device(f"/{device}:0"):
        image = tf.identity(pixels(side))
    if device.upper() not in image.device:  # soft placement must stay on, for int16
        raise unittest.SkipTest(f"the image could not be put on the {device.upper()}")

    def step():
        with tf.device(f"/{device}:0"):
            inner = tf.cast(image, dtype)[1:-1, 1:-1]
            return tf.reduce_sum(tf.cast(inner, tf.float32), axis=1).numpy()

    return step


def check_slice(device, dtype):
    expected = pixels(64)[1:-1, 1:-1].sum(axis=1)
    np.testing.assert_array_equal(slicing(device, dtype, 64)(), expected)


if __name__ == "__main__":
    device = "gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu"
    for dtype in ("int16", "int32", "int64"):
        seconds = min(timeit.repeat(slicing(device, dtype), number=1, repeat=5))
        print(f"{dtype}: {1000 * seconds:.2f} ms")
