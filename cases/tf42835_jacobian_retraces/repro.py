"""Each eager call of GradientTape.jacobian traces the backward pass again.

To vectorise the gradient it wraps a new closure in a new tf.function, so no trace is ever reused.
Even a 2 by 2 Jacobian takes tens of milliseconds, and a loop logs warnings about retracing.

Workaround: put the tape and the call of jacobian inside one tf.function.
"""

import numpy as np
import tensorflow as tf


def check_traces(calls=3, in_function=False):
    traces = []

    def backward(upstream):
        if not tf.executing_eagerly():
            traces.append(None)
        return 2 * upstream

    @tf.custom_gradient
    def double(x):
        return 2 * x, backward

    def jacobian(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = double(x)
        return tape.jacobian(y, x)

    step = tf.function(jacobian, autograph=False) if in_function else jacobian
    for _ in range(calls):
        np.testing.assert_array_equal(step(tf.ones([2])).numpy(), 2 * np.eye(2))
    assert len(traces) < calls, f"{len(traces)} traces for {calls} Jacobians"


if __name__ == "__main__":
    check_traces()
