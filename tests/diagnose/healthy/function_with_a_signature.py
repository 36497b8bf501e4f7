# tf: >=2.0
import tensorflow as tf

table = tf.Variable(tf.ones([50, 16]))


@tf.function(input_signature=[tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.float32)])
def embed(tokens, scale):
    return scale * tf.reduce_mean(tf.gather(table, tokens), axis=0)


for step in range(3000):
    embed(tf.range(1 + step % 40), tf.constant(step / 100))
