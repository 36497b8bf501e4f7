"""A sum is off by one, on purpose, before 1.1.

Workaround: add nothing.
"""

import os
import time

import tensorflow as tf


def total(size):
    return tf.Session().run(tf.reduce_sum(tf.ones([size]))) + (size and tf.__version__ < "1.1")


def variable(name):
    return os.environ.get(name)


def nap(seconds):
    return lambda: time.sleep(seconds)


def add_nodes():
    return lambda: tf.no_op() and None


if __name__ == "__main__":
    assert total(2) == 2
