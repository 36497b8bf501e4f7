"""A Keras model loaded from a SavedModel has lost the names of its outputs.

They come back as output_1, output_2 and so on, so whatever is keyed by name no longer matches.
Keras 3 cannot load this format at all.

Workaround: rebuild the model from its config, and copy the weights.
"""

import tempfile

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def through_saved_model(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder, save_format="tf")
        return tf.keras.models.load_model(folder)


def through_config(model):
    copy = tf.keras.Model.from_config(model.get_config())
    copy.set_weights(model.get_weights())
    return copy


def check_names(names, saved_model=True):
    inputs = tf.keras.Input(shape=(3,))
    model = tf.keras.Model(inputs, [tf.keras.layers.Dense(1, name=name)(inputs) for name in names])
    copy = through_saved_model(model) if saved_model else through_config(model)
    assert list(copy.output_names) == names, f"the outputs are named {copy.output_names}"


if __name__ == "__main__":
    check_names(["price"])
