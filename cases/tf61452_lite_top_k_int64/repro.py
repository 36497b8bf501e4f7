"""TFLite cannot convert top_k if k is a NumPy int64.

The converter says that TopKV2 is neither a custom op nor a flex op, though it converts the same
model when k is a Python int.

Workaround: pass int(k).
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


def check_largest(k=2, dtype="int64"):
    count = np.dtype(dtype).type(k) if dtype else k
    x = np.float32([[1, 4, 2, 3]])
    found = run_converted(lambda x: tf.math.top_k(x, count).values, x)
    np.testing.assert_array_equal(found, [[4, 3, 2, 1][:k]])


if __name__ == "__main__":
    check_largest()
