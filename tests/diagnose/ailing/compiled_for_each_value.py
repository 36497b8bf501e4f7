# tf: >=2.5
import tensorflow as tf


@tf.function(jit_compile=True)
def triangle(count):
    return tf.reduce_sum(tf.range(count + 1))


for count in range(2, 30):
    triangle(tf.constant(count))  # retracing: `count` decides a shape
