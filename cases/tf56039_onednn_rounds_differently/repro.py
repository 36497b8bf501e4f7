"""With oneDNN, which 2.9 turns on by default on some CPUs, a convolution differs in its last bits.

Its kernels add in another order. The default applies on Linux to CPUs with features such as
AVX512_VNNI or AMX, so stored results stop matching on some machines and not on others. Here the
variable stands in for such a CPU.

Workaround: set TF_ENABLE_ONEDNN_OPTS=0 before the import, or compare with a tolerance.
"""

import json
import os
import subprocess
import sys

import numpy as np
import tensorflow as tf


def convolve(channels=16):
    random = np.random.RandomState(0)
    image = np.float32(random.randn(2, 8, 8, channels))
    kernel = np.float32(random.randn(3, 3, channels, 8))
    return tf.nn.conv2d(image, kernel, 1, "SAME").numpy()


def convolve_in_new_process(onednn):
    """TensorFlow reads the variable only once."""
    environment = dict(os.environ, TF_ENABLE_ONEDNN_OPTS=onednn)
    printed = subprocess.check_output([sys.executable, __file__, "--print"], env=environment)
    return np.array(json.loads(printed.splitlines()[-1]))


if __name__ == "__main__":
    if "--print" in sys.argv:
        print(json.dumps(convolve().tolist()))
    else:
        np.testing.assert_array_equal(convolve_in_new_process("1"), convolve_in_new_process("0"))
