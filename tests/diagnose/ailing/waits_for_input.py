# tf: >=2.0
import time

import numpy as np
import tensorflow as tf


def load():
    for _ in range(60):
        time.sleep(0.02)
        yield np.ones([8, 4], "float32")


step = tf.function(lambda x: tf.reduce_sum(x * x))
for batch in tf.data.Dataset.from_generator(load, tf.float32):  # slow-call: input pipeline
    step(batch)
