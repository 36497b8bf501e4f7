"""Runs a graph and, where the release has tf.keras, makes a layer.

tfrepro matrix benchmarks/smoke.py --tf all
"""

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)

if hasattr(tf, "keras"):
    layer = tf.keras.layers.Dense(3)
    assert layer(tf.ones([1, 2])).shape.as_list() == [1, 3]

with tf.Graph().as_default(), v1.Session() as session:
    values = v1.placeholder(tf.float32, [2])
    assert session.run(values * 2, {values: [1, 2]}).tolist() == [2, 4]
