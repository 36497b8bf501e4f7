"""tf.saved_model.save gives a Keras model's integer or string input the type float32.

The default signature takes the shape of each input, but the model's compute dtype in place of the
input's own. The saved model then refuses the tensors that the model was made for.

Workaround: pass a signature of your own to tf.saved_model.save.
"""

import tempfile

import tensorflow as tf


def check_input_type(dtype="int32", own_signature=False):
    tokens = tf.keras.Input([2], dtype=dtype)
    model = tf.keras.Model(tokens, tf.keras.layers.Reshape([2, 1])(tokens))
    serve = tf.function(lambda x: model(x), input_signature=[tf.TensorSpec([None, 2], dtype)])
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(model, folder, signatures=serve if own_signature else None)
        loaded = tf.saved_model.load(folder)
    saved = loaded.signatures["serving_default"].inputs[0].dtype.name
    assert saved == dtype, f"the signature takes {saved}, not {dtype}"


if __name__ == "__main__":
    check_input_type()
