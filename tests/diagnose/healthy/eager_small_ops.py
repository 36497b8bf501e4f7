# tf: >=2.0
import tensorflow as tf

position, speed = tf.constant([1.0, 0.0]), tf.constant([0.0, 1.0])
for _ in range(10000):
    speed -= 0.001 * position
    position += 0.001 * speed
print(position.numpy())
