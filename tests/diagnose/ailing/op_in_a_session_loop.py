# tf: >=1.0
import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()

x = v1.placeholder(tf.float32, [None, 4])
logits = tf.matmul(x, v1.Variable(tf.ones([4, 3])))
with v1.Session() as session:
    session.run(v1.global_variables_initializer())
    for _ in range(60):
        best = tf.argmax(logits, 1)  # graph-growth: 2 ops
        session.run(best, {x: np.ones([2, 4])})
