# tf: >=2.2
import tensorflow as tf

rows = tf.data.Dataset.range(10**6).map(lambda index: tf.zeros([20000]) + float(index)).prefetch(2)
open_ones = []
for _ in range(80):
    iterator = iter(rows)
    open_ones.append(iterator)  # leak: `open_ones`
    next(iterator)  # leak: threads
