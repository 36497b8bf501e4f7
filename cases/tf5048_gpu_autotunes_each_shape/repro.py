"""On a GPU, a convolution is slow on every input size that it has not met before.

Reported on 0.11.0rc0 with cuDNN 5.1: training on images of arbitrary sizes is 5 to 10 times slower
than in Caffe, and with ten fixed sizes only the first ten steps are slow. TensorFlow times cuDNN's
algorithms anew for each shape. Report 41325 finds the same on 2.2 with a V100.

Workaround: pad the inputs to one size. The thread advises TF_CUDNN_USE_AUTOTUNE=0.
"""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # on a CPU, oneDNN too prepares for each new shape

import itertools
import timeit

import numpy as np
import tensorflow as tf

tf.config.set_soft_device_placement(False)  # so that the CPU cannot stand in unseen


def convolving(device, side=96, channels=8, padded=False, varying=True):
    """Workload: convolve an image of a new size in each of 2,209 steps."""
    random = np.random.RandomState(0)
    with tf.device(f"/{device}:0"):
        whole = tf.identity(random.rand(1, side, side, channels).astype("float32"))
        filters = tf.identity(random.rand(3, 3, channels, channels).astype("float32"))
    cuts = itertools.cycle(itertools.product(range(1, 48), repeat=2) if varying else [(1, 1)])

    def step():
        rows, columns = next(cuts)
        with tf.device(f"/{device}:0"):
            image = whole[:, :-rows, :-columns]
            if padded:
                image = tf.pad(image, [[0, 0], [0, rows], [0, columns], [0, 0]])
            features = tf.nn.conv2d(image, filters, 1, "SAME")
            return tf.reduce_mean(features[:, : side - rows, : side - columns], [0, 1, 2]).numpy()

    return step


if __name__ == "__main__":
    device = "gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu"
    for padded in (False, True):
        seconds = min(timeit.repeat(convolving(device, padded=padded), number=1, repeat=5))
        print(f"padded={padded}: {1000 * seconds:.2f} ms")
