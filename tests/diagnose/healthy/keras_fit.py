# tf: >=1.14
import numpy as np
import tensorflow as tf

x = np.random.rand(2000, 20).astype("float32")
y = (x.sum(axis=1) > 10).astype("float32")
layers = tf.keras.layers
model = tf.keras.Sequential(
    [layers.Dense(32, "relu"), layers.Dropout(0.1), layers.Dense(1, "sigmoid")]
)
model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
model.fit(x, y, epochs=20, validation_split=0.2, verbose=0)
print(model.evaluate(x, y, verbose=0), model.predict(x, verbose=0).mean())
