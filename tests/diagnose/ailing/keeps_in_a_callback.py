# tf: >=2.2
import numpy as np
import tensorflow as tf


class Snapshots(tf.keras.callbacks.Callback):
    taken = ()

    def on_train_begin(self, logs=None):
        self.taken = []

    def on_train_batch_end(self, batch, logs=None):
        self.taken.append(self.model.get_weights())  # leak: `self.taken`


model = tf.keras.Sequential([tf.keras.layers.Dense(256), tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(np.ones([3200, 256]), np.ones(3200), epochs=3, verbose=0, callbacks=[Snapshots()])
