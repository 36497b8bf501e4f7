# tf: >=1.0
import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()

variables = [v1.Variable(tf.zeros([8, 8])) for _ in range(30)]
total = tf.add_n(variables)
with v1.Session() as session:
    for variable in variables:
        session.run(variable.assign(np.ones([8, 8], "float32")))
    for _ in range(200):
        session.run(total)
