# tf: >=1.13
import contextlib
import time

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()


def load():
    for _ in range(14):
        time.sleep(0.02)
        yield 1.0
    time.sleep(2)


batch = v1.data.make_one_shot_iterator(tf.data.Dataset.from_generator(load, tf.float32)).get_next()
with v1.Session() as session, contextlib.suppress(tf.errors.OutOfRangeError):
    while True:
        session.run(batch)  # slow-call: input pipeline
