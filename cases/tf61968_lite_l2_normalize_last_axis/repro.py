"""In TFLite, l2_normalize without an axis normalises each row instead of the whole tensor.

The converted model divides by the norm along the last axis only, so a column of positive numbers
becomes all ones.

Workaround: divide by tf.norm(x).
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


def check_unit_norm(values=((3,), (4,)), by_norm=False):
    def normalize(x):
        return x / tf.norm(x) if by_norm else tf.math.l2_normalize(x)

    x = np.float32(values)
    found = run_converted(normalize, x)
    norms = np.linalg.norm(found, axis=-1).round(3).tolist()
    assert np.allclose(found, x / np.linalg.norm(x), atol=1e-4), f"the rows have norms {norms}"


if __name__ == "__main__":
    check_unit_norm()
