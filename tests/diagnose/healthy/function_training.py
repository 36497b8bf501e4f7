# tf: >=2.0
import numpy as np
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.layers.Dense(64, "relu"), tf.keras.layers.Dense(3)])
optimizer, mean = tf.keras.optimizers.Adam(), tf.keras.metrics.Mean()
rows = (np.random.rand(1000, 12).astype("float32"), np.arange(1000) % 3)
data = tf.data.Dataset.from_tensor_slices(rows).shuffle(1000).batch(32)


@tf.function
def step(x, y, training):
    with tf.GradientTape() as tape:
        logits = model(x, training=training)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
    if training:
        optimizer.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))
    mean(loss)


for _ in range(25):
    for training in (True, False):
        for x, y in data:
            step(x, y, training)
print(float(mean.result()))
