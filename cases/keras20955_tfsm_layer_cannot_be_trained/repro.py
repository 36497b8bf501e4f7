"""A model with a TFSMLayer raises AttributeError in training if the SavedModel can be trained.

The layer lists the loaded tf.Variables among its weights as they are. Keras asks each trainable
weight for its regularizer, which only a Keras variable has.

Workaround: if they need no fine-tuning, save the variables with trainable=False.
"""

import tempfile

import numpy as np
import tensorflow as tf


def save_scaling(folder, trainable):
    module = tf.Module()
    module.factor = tf.Variable(2.0, trainable=trainable)
    module.serve = tf.function(lambda x: x * module.factor, [tf.TensorSpec([None, 1])])
    tf.saved_model.save(module, folder)


def check_training(x=1.0, trainable=True):
    with tempfile.TemporaryDirectory() as folder:
        save_scaling(folder, trainable)
        pretrained = tf.keras.layers.TFSMLayer(folder)
    head = tf.keras.layers.Dense(1, kernel_initializer="ones")
    model = tf.keras.Sequential([tf.keras.Input([1]), pretrained, head])
    model.compile("sgd", "mse")
    loss = model.train_on_batch(np.float32([[x]]), np.float32([[0]]))
    np.testing.assert_allclose(loss, (2 * x) ** 2)


if __name__ == "__main__":
    check_training()
