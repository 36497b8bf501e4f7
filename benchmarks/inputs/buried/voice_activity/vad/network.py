import tensorflow as tf
from tensorflow.keras import layers


def frame_classifier(bins, hidden):
    spectrogram = tf.keras.Input((None, bins))
    x = layers.LayerNormalization()(spectrogram)
    for units in hidden:
        x = layers.TimeDistributed(layers.Dense(units, activation="relu"))(x)
    x = layers.Conv1D(8, 5, padding="same", activation="relu")(x)
    speech = layers.Dense(1, activation="sigmoid")(x)
    return tf.keras.Model(spectrogram, speech)
