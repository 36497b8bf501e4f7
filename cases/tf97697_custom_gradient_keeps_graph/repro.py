"""The graph of a tf.function is never freed if the function uses a custom_gradient.

Each trace adds an entry to the global registry of gradients. The entry holds the traced result,
the result holds its graph, and nothing removes the entry.

Workaround: create the tf.function once, so that there is only one graph to keep.
"""

import gc
import weakref

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


@tf.custom_gradient
def double(x):
    return 2 * x, lambda upstream: 2 * upstream


def new_function():
    return tf.function(lambda x: double(x), autograph=False)


def weak_graph(function):
    return weakref.ref(function.get_concrete_function(tf.TensorSpec([], tf.float32)).graph)


def check_released(rounds=4, reuse=False):
    v1.enable_eager_execution()
    shared = new_function()
    references = [weak_graph(shared if reuse else new_function()) for _ in range(rounds)]
    gc.collect()
    alive = len({reference() for reference in references} - {None})
    assert alive <= 1, f"{alive} of {rounds} graphs are still alive"


if __name__ == "__main__":
    check_released()
