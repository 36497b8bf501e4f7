"""In TFLite, unstack, concat and reshape leave the elements in their old order.

Joining the columns of a matrix end to end reorders it. The converted model returns its input
unchanged, as if the three ops were one reshape.

Workaround: write the reordering as a transpose.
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


def check_columns_joined(rows=3, columns=2, transpose=False):
    def join_columns(x):
        joined = tf.transpose(x) if transpose else tf.concat(tf.unstack(x, axis=1), axis=0)
        return tf.reshape(joined, [rows, columns])

    x = np.arange(rows * columns, dtype="float32").reshape(rows, columns)
    found = run_converted(join_columns, x).ravel()
    assert np.array_equal(found, x.T.ravel()), f"the order is {found.tolist()}"


if __name__ == "__main__":
    check_columns_joined()
