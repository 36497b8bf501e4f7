# tf: >=2.5
import tensorflow as tf


@tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None])])
def norm(x):
    return tf.sqrt(tf.reduce_sum(x * x))


for length in range(2, 30):
    norm(tf.ones([length]))  # retracing: compiled by XLA 28 times
