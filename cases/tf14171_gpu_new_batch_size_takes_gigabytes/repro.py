"""On a GPU, a convolution takes gigabytes when it meets a new batch size.

Reported in 2017 as a leak, with a GTX 1080. In a maintainer's example the peak is 255 MB for
batches of 128, and 3,766 MB after one batch of 29. The bytes in use do fall again, but the process
keeps what its allocator once took from the card. The likely cause is the scratch space of the cuDNN
algorithms that are tried for each new shape.

Workaround: bound that space with TF_CUDNN_WORKSPACE_LIMIT_IN_MB.
"""

import os

# With these, TensorFlow counts the bytes in use on a CPU too.
os.environ["TF_CPU_ALLOCATOR_USE_BFC"] = "true"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import unittest

import tensorflow as tf

tf.config.set_soft_device_placement(False)  # so that the CPU cannot stand in unseen

FULL_BATCH, LENGTH, WINDOW = 128, 256, 5


def peak_megabytes(device, batches, width):
    """Convolve a batch of texts of each size, and give the allocator's peak so far."""
    for batch in batches:
        with tf.device(f"/{device}:0"):
            texts, filters = tf.ones([batch, LENGTH, width, 1]), tf.ones([WINDOW, width, 1, width])
            features = tf.nn.conv2d(texts, filters, 1, "VALID").numpy()
        assert abs(features / (WINDOW * width) - 1).max() < 1e-3, "the convolution is wrong"
    return tf.config.experimental.get_memory_info(f"{device.upper()}:0")["peak"] / 2**20


def check_peak(device, last_batch=29, width=256, limit=None):
    if limit is not None:
        os.environ["TF_CUDNN_WORKSPACE_LIMIT_IN_MB"] = str(limit)  # read by the first convolution
    peak = peak_megabytes(device, [FULL_BATCH, last_batch, FULL_BATCH], width)
    needed = 2 * 4 * FULL_BATCH * LENGTH * width / 2**20  # a full batch's input and output
    if peak < needed / 2:
        raise unittest.SkipTest("this allocator does not count its tensors")
    # The example's peak is 4 times that with full batches alone, and 59 times after the short one.
    assert peak < 16 * needed, f"the peak is {peak:.0f} MB, for tensors of {needed:.0f} MB"


if __name__ == "__main__":
    device = "gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu"
    for batch in (FULL_BATCH, 29):
        print(f"after a batch of {batch}: a peak of {peak_megabytes(device, [batch], 256):.0f} MB")
