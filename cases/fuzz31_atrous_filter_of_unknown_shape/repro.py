"""A dilated convolution with SAME padding raises an error if a size of its filter is unknown.

The code has a branch that computes the padding from the filter's shape at run time. Before it gets
there it turns the static shape into a tensor, which fails if any size is unknown, even the number
of output channels.

Found by fuzzing, and not reported upstream.

Workaround: use tf.nn.conv2d with `dilations`.
"""

import tensorflow as tf


def check_convolution(shape=(3, 3, 1, None), conv2d=False):
    @tf.function(autograph=False, input_signature=[tf.TensorSpec(shape)])
    def convolve(filters):
        image = tf.ones([1, 5, 5, 1])
        if conv2d:
            return tf.nn.conv2d(image, filters, 1, "SAME", dilations=2)
        return tf.nn.atrous_conv2d(image, filters, 2, "SAME")

    found = convolve(tf.ones([3, 3, 1, 1])).numpy()[0, 2, :, 0].tolist()
    assert found == [6, 6, 9, 6, 6], f"the middle row is {found}"


if __name__ == "__main__":
    check_convolution()
