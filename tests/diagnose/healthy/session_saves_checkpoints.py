# tf: >=1.4
import os
import tempfile

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()

rows = tf.data.Dataset.from_tensor_slices(np.random.rand(512, 64).astype("float32"))
rows = rows.shuffle(512).batch(32).repeat()
is_old = hasattr(rows, "make_one_shot_iterator")
batch = (
    rows.make_one_shot_iterator() if is_old else v1.data.make_one_shot_iterator(rows)
).get_next()
weights = v1.Variable(v1.random_normal([64, 64]))
loss = tf.reduce_mean(tf.square(tf.matmul(batch, weights) - batch))
train, saver = v1.train.AdamOptimizer().minimize(loss), v1.train.Saver(max_to_keep=2)
with v1.Session() as session, tempfile.TemporaryDirectory() as folder:
    session.run(v1.global_variables_initializer())
    for step in range(1500):
        session.run(train)
        if step % 100 == 0:
            saver.save(session, os.path.join(folder, "model"), step)
