"""A graph in which a custom_gradient function was called is never freed.

Each call adds a gradient function to a global registry, and that function holds tensors of the
graph. The leak was gone in 1.15, and was back from 2.11 to 2.21.

Workaround: where it can express the gradient, use stop_gradient.
"""

import gc
import weakref

import tensorflow as tf


@tf.custom_gradient
def double_straight_through(x):
    return 2 * x, lambda upstream: upstream


def build_graph(custom):
    with tf.Graph().as_default() as graph:
        x = tf.constant(1.0)
        if custom:
            double_straight_through(x)
        else:
            tf.add(x, tf.stop_gradient(2 * x - x))
    return weakref.ref(graph)


def check_collected(graphs=4, custom=True):
    references = [build_graph(custom) for _ in range(graphs)]
    gc.collect()
    alive = sum(reference() is not None for reference in references)
    assert alive <= 1, f"{alive} of {graphs} graphs are still alive"


if __name__ == "__main__":
    check_collected()
