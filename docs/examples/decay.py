import tensorflow as tf


@tf.function
def decayed(weights, rate):
    return weights * (1 - rate)


weights = tf.ones([100])
for step in range(80):
    weights = decayed(weights, step / 1000)
