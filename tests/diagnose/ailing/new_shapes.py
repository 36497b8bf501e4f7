# tf: >=2.0
import tensorflow as tf


@tf.function
def total(batch):
    return tf.reduce_sum(batch["tokens"])


for length in range(1, 30):
    total({"tokens": tf.range(length)})  # retracing: `batch['tokens']` has a new shape
