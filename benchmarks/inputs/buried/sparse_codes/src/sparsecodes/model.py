import tensorflow as tf
from tensorflow import keras


class Autoencoder(keras.Model):
    """Compresses spectra into a few non-negative activations."""

    def __init__(self, settings):
        super().__init__()
        keras.utils.set_random_seed(settings.seed)
        self.hidden = keras.layers.Dense(settings.hidden, activation="tanh")
        self.code = keras.layers.Dense(
            settings.code_size,
            activation="softplus",
            activity_regularizer=keras.regularizers.L1(settings.sparsity),
        )
        self.decoder = keras.layers.Dense(settings.features)

    def encode(self, spectra):
        return self.code(self.hidden(spectra))

    def call(self, spectra):
        return self.decoder(self.encode(spectra))

    def loss_terms(self, spectra):
        error = tf.reduce_mean(tf.square(self(spectra) - spectra))
        penalty = tf.add_n(self.losses)
        return {"error": float(error), "total": float(error + penalty)}
