# tf: >=1.0
import tensorflow as tf

kept = {}
for step in range(150):
    with tf.Graph().as_default() as graph:
        tf.reduce_sum(tf.ones([4]) * step)
    kept[step] = graph  # leak: graphs
