# tf: >=1.13
import time

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()


def load():
    while True:
        time.sleep(0.02)
        yield 1.0


batch = v1.data.make_one_shot_iterator(tf.data.Dataset.from_generator(load, tf.float32)).get_next()
double = 2 * batch
with v1.Session() as session:
    for _ in range(60):
        session.run(double)  # slow-call: input pipeline
