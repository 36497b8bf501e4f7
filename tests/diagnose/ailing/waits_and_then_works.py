# tf: >=2.0
import time

import tensorflow as tf


def load():
    for _ in range(60):
        time.sleep(0.02)
        yield 1.0


for value in tf.data.Dataset.from_generator(load, tf.float32):  # slow-call: input pipeline
    tf.square(value)
time.sleep(2.5)
