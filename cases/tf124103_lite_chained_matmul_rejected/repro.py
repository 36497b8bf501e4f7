"""TFLite cannot convert two matmuls in a row if the first has a single input feature.

The converter builds a multiplication whose shapes do not agree, and its own verifier rejects it.

Workaround: multiply the two weight matrices beforehand.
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


def check_chain(batch=(4, 4), premultiply=False):
    first, second = np.float32([[1, 2]]), np.arange(8, dtype="float32").reshape(2, 4)

    def chain(x):
        if premultiply:
            return tf.matmul(x, first @ second)
        return tf.matmul(tf.matmul(x, first), second)

    x = np.arange(np.prod(batch), dtype="float32").reshape(*batch, 1)
    np.testing.assert_allclose(run_converted(chain, x), x @ first @ second, rtol=1e-5)


if __name__ == "__main__":
    check_chain()
