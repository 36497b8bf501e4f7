"""In TFLite, a constant of shape [1] added before a dense layer reaches only the first feature.

With x = 0, (x + [1]) @ [[2], [3]] + 10 is 15, and the converted model gives 12. From 2.21 on, the
same model fails to convert.

Workaround: make the constant a scalar, or as wide as the input.
"""

import numpy as np
import tensorflow as tf


def run_converted(function, x):
    traced = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(x.shape))
    model = tf.lite.TFLiteConverter.from_concrete_functions([traced]).convert()
    interpreter = tf.lite.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def check_offset(weights=(2, 3), offset_shape=(1,)):
    kernel = np.float32(weights).reshape(-1, 1)

    def dense(x):
        shifted = x + tf.constant(1.0, shape=offset_shape)
        return tf.matmul(shifted, kernel) + tf.constant([10.0])

    found = run_converted(dense, np.zeros((2, len(weights)), "float32"))
    assert np.allclose(found, sum(weights) + 10), f"the outputs are {found.ravel().tolist()}"


if __name__ == "__main__":
    check_offset()
