# tf: >=1.0
import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()

x = hidden = v1.placeholder(tf.float32, [None, 16])
session = v1.Session()
for _ in range(25):  # each layer is scaled to its input before the next is added
    weights = v1.Variable(v1.random_normal([16, 16]))
    session.run(weights.initializer)
    hidden = tf.nn.relu(tf.matmul(hidden, weights))
    hidden /= float(session.run(hidden, {x: np.random.rand(8, 16)}).std() + 1e-3)
for _ in range(300):
    session.run(hidden, {x: np.random.rand(8, 16)})
