"""In TFLite, softplus of a number above 89 is infinite or stuck near 88.

The converter writes it as log(exp(x) + 1), and the exponential overflows in float32.

Workaround: write it as relu(x) + softplus(-abs(x)).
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


def check_softplus(value=95.0, stable=False):
    def softplus(x):
        return tf.nn.relu(x) + tf.math.softplus(-tf.abs(x)) if stable else tf.math.softplus(x)

    (found,) = run_converted(softplus, np.float32([value]))
    assert np.isclose(found, np.logaddexp(0, value), rtol=1e-4), f"the softplus is {found:.1f}"


if __name__ == "__main__":
    check_softplus()
