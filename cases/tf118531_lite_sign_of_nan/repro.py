"""In TFLite, the sign of NaN is 0.

Before conversion it is NaN, as in NumPy. The converted model hides the fault that produced the NaN.

Workaround: select the input wherever it differs from itself.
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


def check_sign(others=(7, -3.5), select_nan=False):
    def sign(x):
        return tf.where(tf.not_equal(x, x), x, tf.sign(x)) if select_nan else tf.sign(x)

    x = np.float32([np.nan, *others])
    found = run_converted(sign, x)
    assert np.allclose(found, np.sign(x), equal_nan=True), f"the signs are {found.tolist()}"


if __name__ == "__main__":
    check_sign()
