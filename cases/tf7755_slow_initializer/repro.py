"""The variable initializer of a tiny model takes half a minute.

Reported on tensorflow-gpu 1.0.0, where it got faster each time the script was run again. The likely
cause is a wheel without native code for the card: the driver compiles the wheel's PTX at the first
kernel launch, and keeps the result in its compute cache.

A CPU does not show the 32 s. There, this script prints a first run of well under a second.

Workaround: use a build with native code for the card, or keep the compute cache on and large
enough (CUDA_CACHE_MAXSIZE).
"""

import os
import tempfile
import time

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def dense(inputs, width, name):
    weights = v1.Variable(tf.zeros([int(inputs.get_shape()[1]), width]), name=name + "/weights")
    return tf.matmul(inputs, weights) + v1.Variable(tf.zeros([width]), name=name + "/biases")


def batch_norm(inputs, width, name):
    offset = v1.Variable(tf.zeros([width]), name=name + "/offset")
    scale = v1.Variable(tf.ones([width]), name=name + "/scale")
    mean, variance = tf.nn.moments(inputs, [0])
    return tf.nn.batch_normalization(inputs, mean, variance, offset, scale, 1e-3)


def build_model(depth=5, width=50, train=True):
    """By default the reported model. Returns its graph, initializer, and loss on one example."""
    with tf.Graph().as_default() as graph:
        images = v1.placeholder_with_default(tf.ones([1, 784]), [None, 784])
        labels = v1.placeholder_with_default(tf.one_hot([3], 10), [None, 10])
        hidden = tf.nn.elu(dense(images, width, "input"))
        for layer in range(depth):
            name = f"hidden{layer}"
            hidden = batch_norm(tf.nn.elu(dense(hidden, width, name)), width, name)
        logits = dense(hidden, 10, "output")
        loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits))
        if train:
            v1.train.AdamOptimizer(v1.placeholder(tf.float32, [])).minimize(loss)
        return graph, v1.global_variables_initializer(), loss


def initial_state(depth, width, train=True):
    graph, initializer, loss = build_model(depth, width, train)
    with v1.Session(graph=graph) as session:
        session.run(initializer)
        variables = {each.op.name: each for each in graph.get_collection("variables")}
        return session.run(variables), session.run(loss)


def start_up(depth=5, width=50, train=True, empty_cache=False):
    """Workload: a new Session and its first initializer run. Later releases compile in either."""
    if empty_cache:
        os.environ["CUDA_CACHE_PATH"] = tempfile.mkdtemp()  # read when CUDA starts, not at import
    graph, operation, _ = build_model(depth, width, train)

    def step():
        started = time.perf_counter()
        with v1.Session(graph=graph) as session:
            created = time.perf_counter()
            session.run(operation)
            return np.array([created - started, time.perf_counter() - created])

    return step


def initializer(depth=5, width=50):
    """Workload: run the initializer, again and again in one Session."""
    graph, operation, _ = build_model(depth, width)
    session = v1.Session(graph=graph)
    return lambda: session.run(operation)


def time_start_up(**arguments):
    """Seconds for Session creation and for the initializer, the first time and the second."""
    step = start_up(**arguments)
    return step(), step()


if __name__ == "__main__":
    for label, seconds in zip(["first", "second"], time_start_up()):
        print("{} time: Session {:.3f} s, initializer {:.3f} s".format(label, *seconds))
