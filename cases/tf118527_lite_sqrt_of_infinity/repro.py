"""In TFLite, the square root of infinity is NaN.

From 2.18 on it goes away if the interpreter applies no default delegates. On 2.17 it does not.

Workaround: select the input wherever it exceeds the largest float32. From 2.18 to 2.21, selecting
where it equals infinity does not help.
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


def check_root(length=2, select_infinity=False):
    def root(x):
        return (
            tf.where(x > np.finfo("float32").max, x, tf.sqrt(x)) if select_infinity else tf.sqrt(x)
        )

    x = np.float32([np.inf] + [9] * (length - 1))
    found = run_converted(root, x)
    assert np.allclose(found, np.sqrt(x)), f"the roots are {found.tolist()}"


if __name__ == "__main__":
    check_root()
