# tf: >=1.14
import numpy as np
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.layers.Dense(32, "relu"), tf.keras.layers.Dense(4)])
model.compile("adam", "mse")
for _ in range(400):
    states = np.random.rand(32, 6).astype("float32")
    model.train_on_batch(states, 0.9 * np.array(model.predict_on_batch(states)))
