"""tf.gradients gets slower as the graph grows, though the part to differentiate is the same.

To find the ops between x and y it first marks everything downstream of x, whether or not that
leads to y.

Workaround: differentiate with respect to an identity of x that only y uses.
"""

import sys
import timeit

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def differentiate(unrelated, alias=False):
    """Workload: build the gradient of identity(x), where x also feeds a chain of other ops."""
    with tf.Graph().as_default() as graph:
        x = tail = v1.placeholder(tf.float32, [])
        for _ in range(unrelated):
            tail = tf.identity(tail)
        source = tf.identity(x) if alias else x
        y = tf.identity(source)

    def step():
        with graph.as_default():
            return tf.gradients(y, source)[0].get_shape().as_list()

    return step


def count_calls(step):
    step()  # the first run also fills caches
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        step()
    finally:
        sys.setprofile(None)
    return events.count("call") + events.count("c_call")


def extra_calls_per_op(unrelated, alias=False):
    crowded, bare = (count_calls(differentiate(ops, alias)) for ops in (unrelated, 0))
    return (crowded - bare) / unrelated


if __name__ == "__main__":
    for ops in (0, 2000):
        seconds = min(timeit.repeat(differentiate(ops), number=1, repeat=5))
        print(f"with {ops} unrelated ops: {1000 * seconds:.1f} ms")
    calls = extra_calls_per_op(200)
    assert calls < 0.5, f"tf.gradients makes {calls:.1f} calls for each unrelated op"
