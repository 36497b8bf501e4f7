# tf: >=2.3
import tensorflow as tf


def load(index):
    noise = tf.linalg.inv(tf.random.normal([600, 600]))
    return noise[:8, :4], noise[:8, :1]


model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(tf.data.Dataset.range(80).map(load), verbose=0)  # slow-call: input pipeline
