"""A graph is never freed if the function of one of its py_funcs refers to it.

A global registry held each function until its graph was collected. A function that holds the
graph therefore waits for itself.

Workaround: let the function refer to the graph weakly.
"""

import gc
import weakref

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def build_graph(weakly):
    with tf.Graph().as_default() as graph:
        held = weakref.proxy(graph) if weakly else graph
        v1.py_func(lambda: held.version, [], [tf.int64])
    return weakref.ref(graph)


def check_collected(graphs=4, weakly=False):
    references = [build_graph(weakly) for _ in range(graphs)]
    gc.collect()
    alive = sum(reference() is not None for reference in references)
    assert not alive, f"{alive} of {graphs} graphs are still alive"


if __name__ == "__main__":
    check_collected()
