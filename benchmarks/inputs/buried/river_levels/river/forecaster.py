import tensorflow as tf

from .data import pad


class Forecaster:
    def __init__(self, config):
        self.padding = config.getfloat("padding")
        self.batch_size = config.getint("batch_size")
        rain = tf.keras.Input((None, 1))
        x = tf.keras.layers.Masking(self.padding)(rain)
        x = tf.keras.layers.GRU(config.getint("units"), return_sequences=True)(x)
        self.model = tf.keras.Model(rain, tf.keras.layers.Dense(1)(x))
        self.model.compile("adam", "mse", metrics=["mae"])

    def forecast(self, rain):
        return self.model(rain[None].astype("float32")).numpy()[0]

    def score(self, series):
        x, y = (pad(column, self.padding) for column in zip(*series, strict=True))
        return self.model.evaluate(x, y, self.batch_size, verbose=0, return_dict=True)
