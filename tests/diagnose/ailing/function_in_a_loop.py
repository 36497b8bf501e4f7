# tf: >=2.0
import tensorflow as tf


def square(x):
    return x * x


for _ in range(30):
    tf.function(square)(tf.ones([4]))  # retracing: a new tf.function
