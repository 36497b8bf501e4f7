"""A tf.function is traced again for each new value of a Python argument.

A trace holds a Python number as a constant, so it serves that value alone. A step counter or a
learning rate that is passed this way makes every call a trace, which costs far more than the call.

Workaround: pass the number as a tensor.
"""

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def check_traces(steps=20, as_tensor=False):
    traces = []

    @tf.function(autograph=False)
    def shifted(x, step):
        traces.append(step)
        return x + step

    for step in range(steps):
        found = shifted(tf.constant(1), tf.constant(step) if as_tensor else step)
        assert int(found) == 1 + step
    assert len(traces) <= 2, f"{len(traces)} traces for {steps} values"


if __name__ == "__main__":
    check_traces()
