# tf: >=2.2
import numpy as np
import tensorflow as tf

tokens, labels = np.random.randint(1, 100, [256, 12]), np.random.rand(256, 1)
layers = tf.keras.layers
model = tf.keras.Sequential([layers.Embedding(100, 8), layers.LSTM(16), layers.Dense(1)])
model.compile("rmsprop", "mse")
model.fit(tokens, labels, epochs=8, verbose=0)
for row in tokens[:3]:
    print(model.predict(row[None], verbose=0))
