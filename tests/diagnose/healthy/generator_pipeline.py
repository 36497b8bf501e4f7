# tf: >=2.4
import numpy as np
import tensorflow as tf


def samples():
    for index in range(200):
        yield np.full([256], index, "float32")


weights = tf.ones([256, 4096])
data = tf.data.Dataset.from_generator(samples, output_signature=tf.TensorSpec([256]))
for _ in range(8):
    for batch in data.batch(4).map(lambda x: x / 200).prefetch(2):
        tf.reduce_sum(tf.matmul(batch, weights))
