"""On a GPU, the product of a sparse and a dense float32 matrix differs from run to run.

Reported on 1.4.1 with a GTX 750 and a GTX 1080, for 22 values in a matrix of 10 rows. The order in
which a row's terms are added is not fixed. Report 56547 adds that, on 2.9.1, op determinism only
makes the op raise.

Workaround: make the sparse matrix dense, or multiply on the CPU.
"""

import numpy as np
import tensorflow as tf

tf.config.set_soft_device_placement(False)  # so that the CPU cannot stand in unseen


def inputs(size, columns):
    """Give a square matrix of which a fifth is filled, and a dense one."""
    random = np.random.RandomState(0)
    left = random.randn(size, size) * (random.rand(size, size) < 0.22)
    return left.astype("float32"), random.randn(size, columns).astype("float32")


def products(device, size=300, columns=100, repeats=20, dense=False):
    """Workload: take the same product several times."""
    left, right = inputs(size, columns)

    def product():
        with tf.device(f"/{device}:0"):
            if dense:
                return tf.matmul(left, right).numpy()
            sparse = tf.SparseTensor(np.argwhere(left), left[left != 0], left.shape)
            return tf.sparse.sparse_dense_matmul(sparse, right).numpy()

    return lambda: [product() for _ in range(repeats)]


def check_product(device):
    left, right = inputs(300, 100)
    np.testing.assert_allclose(products(device, repeats=1)()[0], left @ right, atol=1e-3)


if __name__ == "__main__":
    step = products("gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu")
    distinct = {result.tobytes() for result in step()}
    assert len(distinct) == 1, f"the same input gives {len(distinct)} different products"
