"""Real TensorFlow work for calibrate.py. Each does `units` equal pieces, and leaks nothing."""

import numpy as np
import tensorflow as tf


def repeated(piece, units):
    return lambda: [piece() for _ in range(units)][-1]


def eager_ops(units):
    x = tf.constant(np.ones([16, 16], "float32"))
    return repeated(lambda: tf.reduce_sum(tf.tanh(x * 2 + 1)).numpy(), units)


def products(units):
    x = tf.constant(np.ones([128, 128], "float32"))
    return repeated(lambda: tf.matmul(x, x).numpy(), units)


def session_runs(units):
    with tf.Graph().as_default():
        x = tf.compat.v1.placeholder(tf.float32, [64])
        y, session = tf.reduce_sum(tf.nn.softmax(x)), tf.compat.v1.Session()
    return repeated(lambda: session.run(y, {x: np.ones(64)}), units)
