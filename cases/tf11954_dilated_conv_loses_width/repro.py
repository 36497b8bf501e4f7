"""A dilated convolution forgets a known width if the height is unknown.

Dilation goes through space_to_batch and back. One unknown side makes the paddings of all sides
a computed tensor, which shape inference cannot see through. The shape is vague, but not false.

Workaround: restore it with set_shape.
"""

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_static_shape(width=8, channels=2, height=None, restore=False):
    expected = [1, height, width, channels]  # SAME padding keeps both sides
    with tf.Graph().as_default():
        image = v1.placeholder(tf.float32, [1, height, width, 1])
        kernel = tf.ones([3, 1, 1, channels])
        output = v1.nn.convolution(image, kernel, "SAME", dilation_rate=[2, 1])
        if restore:
            output.set_shape(expected)
    found = output.get_shape().as_list()
    assert found == expected, f"the static shape is {found}, not {expected}"


if __name__ == "__main__":
    check_static_shape()
