"""Converting a Keras model to TFLite aborts the process on 2.16, the first release with Keras 3.

One Dense layer is enough. The converter prints "missing attribute 'value'", and then
"LLVM ERROR: Failed to infer result type(s)".

Workaround: write a SavedModel with model.export, and convert that.
"""

import tempfile

import numpy as np
import tensorflow as tf


def convert(model, export):
    if not export:
        return tf.lite.TFLiteConverter.from_keras_model(model).convert()
    with tempfile.TemporaryDirectory() as folder:
        (model.export if hasattr(model, "export") else model.save)(folder)
        return tf.lite.TFLiteConverter.from_saved_model(folder).convert()


def check_dense(units=1, export=False):
    layer = tf.keras.layers.Dense(units, kernel_initializer="ones")
    model = tf.keras.Sequential([tf.keras.Input((2,)), layer])
    interpreter = tf.lite.Interpreter(model_content=convert(model, export))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.float32([[1, 2]]))
    interpreter.invoke()
    found = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    np.testing.assert_allclose(found, [[3] * units])


if __name__ == "__main__":
    check_dense()
