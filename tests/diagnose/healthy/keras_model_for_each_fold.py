# tf: >=1.14
import numpy as np
import tensorflow as tf

x, y = np.random.rand(256, 8), np.random.rand(256, 1)
scores = []
for width in range(4, 16):
    model = tf.keras.Sequential([tf.keras.layers.Dense(width, "tanh"), tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(x, y, epochs=2, verbose=0)
    scores.append(np.abs(model.predict(x, verbose=0) - y).mean())
print(min(scores))
