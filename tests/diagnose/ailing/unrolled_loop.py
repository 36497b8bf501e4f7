# tf: >=2.0
import tensorflow as tf


@tf.function
def settle(x):
    for _ in range(3000):
        x = tf.sin(x) * 0.5 + tf.cos(x)  # graph-growth: unrolled
    return x


for _ in range(5):
    settle(tf.ones([4]))  # slow-start: tracing
