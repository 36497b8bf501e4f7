import tensorflow as tf


def baseline(window, units):
    layers = tf.keras.layers
    hidden = layers.Dense(units, activation="relu")
    return compiled(tf.keras.Sequential([tf.keras.Input((window,)), hidden, layers.Dense(1)]))


def around_the_mean(window, units):
    days = tf.keras.Input((window,))
    mean = tf.reduce_mean(days, axis=1, keepdims=True)
    hidden = tf.keras.layers.Dense(units, activation="relu")(days - mean)
    return compiled(tf.keras.Model(days, mean + tf.keras.layers.Dense(1)(hidden)))


def compiled(model):
    model.compile(tf.keras.optimizers.Adam(0.02), "mse")
    return model
