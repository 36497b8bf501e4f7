# tf: >=2.0
import tensorflow as tf


@tf.function
def attend(x):
    return tf.matmul(tf.nn.softmax(tf.matmul(x, x, transpose_b=True)), x)


for length in (8, 16, 24, 32, 48, 64, 96):
    for _ in range(300):
        attend(tf.ones([4, length, 16]))
