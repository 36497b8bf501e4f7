"""A TensorFlow function raises ValueError for a KerasTensor while a functional model is built.

Keras 2 turned such a call into a layer. The symbolic tensors of Keras 3 belong to no backend, and
refuse to be converted to TensorFlow's.

Workaround: make the call inside a layer, or use its counterpart in keras.ops.
"""

import numpy as np
import tensorflow as tf

FUNCTIONS = {
    "shape": lambda x: tf.reshape(x, [tf.shape(x)[0], 2, 1]),
    "concat": lambda x: tf.concat([x, x], axis=1),
}


def check_model(function="shape", in_layer=False):
    apply = FUNCTIONS[function]

    class Wrapper(tf.keras.layers.Layer):
        def call(self, x):
            return apply(x)

    inputs = tf.keras.Input((2,))
    model = tf.keras.Model(inputs, Wrapper()(inputs) if in_layer else apply(inputs))
    row = tf.constant([[1.0, 2.0]])
    np.testing.assert_array_equal(model(row), apply(row))


if __name__ == "__main__":
    check_model()
