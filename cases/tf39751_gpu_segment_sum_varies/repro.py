"""On a GPU, unsorted_segment_sum differs from run to run.

Reported on 2.1 and 2.2, where five sums of one 30 by 256 by 256 input into four segments all
differ, even with TF_DETERMINISTIC_OPS=1. The kernel uses atomic additions, whose order is not
fixed. The thread traces the gradient of tf.gather to the same op.

Workaround: from 2.8 on, call tf.config.experimental.enable_op_determinism(). Or sum on the CPU.
"""

import numpy as np
import tensorflow as tf

tf.config.set_soft_device_placement(False)  # so that the CPU cannot stand in unseen


def inputs(planes, segments):
    random, shape = np.random.RandomState(0), [planes, 256, 256]
    return random.randn(*shape).astype("float32"), random.randint(segments, size=shape)


def segment_sums(device, planes=30, segments=4, repeats=5, deterministic=False):
    """Workload: take the same sums several times."""
    if deterministic:
        tf.config.experimental.enable_op_determinism()
    data, ids = inputs(planes, segments)

    def sums():
        with tf.device(f"/{device}:0"):
            return tf.math.unsorted_segment_sum(data, ids, segments).numpy()

    return lambda: [sums() for _ in range(repeats)]


def check_sums(device):
    data, ids = inputs(1, 4)
    expected = np.bincount(ids.ravel(), data.ravel())
    np.testing.assert_allclose(segment_sums(device, 1, repeats=1)()[0], expected, atol=0.05)


if __name__ == "__main__":
    step = segment_sums("gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu")
    distinct = {result.tobytes() for result in step()}
    assert len(distinct) == 1, f"the same input gives {len(distinct)} different sums"
