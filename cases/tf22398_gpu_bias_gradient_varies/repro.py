"""On a GPU, the gradient of bias_add differs from run to run.

Reported on 1.5.0 with a K80: two runs on one 1024 by 50 input differ by 6e-5. The kernel sums the
rows with atomic additions, whose order is not fixed. Every Dense layer with a bias uses it.

Workaround: add the bias with `+`, or from 2.1 on set TF_DETERMINISTIC_OPS=1, as the thread advises.
"""

import numpy as np
import tensorflow as tf

tf.config.set_soft_device_placement(False)  # so that the CPU cannot stand in unseen


def inputs(rows, columns):
    return np.random.RandomState(0).randn(rows, columns).astype("float32")


def bias_gradients(device, rows=1024, columns=50, repeats=20, plus=False):
    """Workload: take one gradient several times, since the first call may try other kernels."""
    add = tf.add if plus else tf.nn.bias_add

    def gradient():
        with tf.device(f"/{device}:0"), tf.GradientTape() as tape:
            bias = tf.zeros([columns])
            tape.watch(bias)
            squares = tf.square(add(tf.constant(inputs(rows, columns)), bias))
            return tape.gradient(squares, bias).numpy()

    return lambda: [gradient() for _ in range(repeats)]


def check_gradient(device):
    expected = 2 * inputs(1024, 50).sum(axis=0, dtype="float64")
    np.testing.assert_allclose(bias_gradients(device, repeats=1)()[0], expected, atol=0.01)


if __name__ == "__main__":
    step = bias_gradients("gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu")
    distinct = {result.tobytes() for result in step()}
    assert len(distinct) == 1, f"the same input gives {len(distinct)} different gradients"
