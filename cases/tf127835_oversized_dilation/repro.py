"""With oneDNN, an eager VALID convolution returns values although its filter does not fit.

Three taps at dilation 3 span seven pixels, and the image has five. No position is valid, so the
call should raise or return an empty tensor. Where the output should be empty, the oneDNN kernel
gives one of the input's shape, down to the number of channels.

Workaround: convolve inside a tf.function, where shape inference rejects the sizes.
"""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import tensorflow as tf


def check_no_output(op="convolution", side=5, dilation=3, traced=False):
    def convolve(images):
        return getattr(tf.nn, op)(images, tf.ones([3, 3, 3, 4]), 1, "VALID", dilations=dilation)

    run = tf.function(convolve, autograph=False) if traced else convolve
    try:
        found = run(tf.ones([1, side, side, 3]))
    except (ValueError, tf.errors.InvalidArgumentError):
        return
    assert found.shape.num_elements() == 0, f"got an output of shape {found.shape}"


if __name__ == "__main__":
    check_no_output()
