# tf: >=2.0
import numpy as np
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.layers.Dense(32, "elu"), tf.keras.layers.Dense(1)])
optimizer, losses = tf.keras.optimizers.SGD(0.01), []
for _ in range(300):
    x = tf.constant(np.random.rand(32, 10), tf.float32)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(x) - x[:, :1]))
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables))
    losses.append(loss)
print(float(losses[-1]))
