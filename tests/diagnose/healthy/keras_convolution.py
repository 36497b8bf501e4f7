# tf: >=2.2
import numpy as np
import tensorflow as tf

images, labels = np.random.rand(512, 20, 20, 1).astype("float32"), np.arange(512) % 10
data = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(512)
data = data.map(lambda x, y: (tf.image.random_flip_left_right(x), y)).batch(32).prefetch(2)
layers = tf.keras.layers
model = tf.keras.Sequential(
    [
        layers.Conv2D(8, 3, activation="relu"),
        layers.BatchNormalization(),
        layers.MaxPool2D(),
        layers.Flatten(),
        layers.Dense(10, "softmax"),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(
    data, epochs=10, verbose=0, callbacks=[tf.keras.callbacks.EarlyStopping("loss", patience=9)]
)
