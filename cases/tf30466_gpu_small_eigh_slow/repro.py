"""On a GPU, eigh of many small matrices is hundreds of times slower than on the CPU.

Reported on 1.13.1 with a GTX Titan X: 7.3 s against 0.02 s for 100,000 matrices of 2 by 2. The
GPU's kernel calls cuSOLVER once for each matrix, so a smaller batch has the same ratio.

Workaround: put the op on the CPU, which is worth the copies.
"""

import timeit

import numpy as np
import tensorflow as tf

tf.config.set_soft_device_placement(False)  # so that the CPU cannot stand in unseen


def symmetric(batch, size):
    halves = np.random.RandomState(0).rand(batch, size, size).astype("float32")
    return halves + halves.swapaxes(1, 2)


def eigenvalues(device, solver, batch=2000, size=2):
    """Workload: decompose, on the device `solver`, matrices that are on `device`."""
    with tf.device(f"/{device}:0"):
        matrices = tf.identity(symmetric(batch, size))

    def step():
        with tf.device(f"/{solver}:0"):
            return tf.linalg.eigh(matrices)[0].numpy()

    return step


def check_eigenvalues(device, solver):
    expected = np.linalg.eigvalsh(symmetric(100, 3))
    np.testing.assert_allclose(eigenvalues(device, solver, 100, 3)(), expected, atol=1e-4)


if __name__ == "__main__":
    device = "gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu"
    for solver in (device, "cpu"):
        seconds = min(timeit.repeat(eigenvalues(device, solver), number=1, repeat=5))
        print(f"on the {solver}: {1000 * seconds:.2f} ms")
