# tf: >=2.3
import contextlib
import time

import tensorflow as tf


def load():
    for _ in range(14):
        time.sleep(0.02)
        yield 1.0
    time.sleep(2)


values = iter(tf.data.Dataset.from_generator(load, tf.float32))
step = tf.function(lambda: tf.square(next(values)))
with contextlib.suppress(tf.errors.OutOfRangeError):
    while True:
        step()  # slow-call: input pipeline
