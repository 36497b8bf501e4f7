"""train_on_batch traces a function again on every call, though the batch never changes.

Keras 3 hands the batch to its tf.function inside a new Python generator, which is a new argument
each time. A hand-written training loop thus became many times as slow with the upgrade.

Workaround: wrap model.train_step in a tf.function, and call that with (x, y).
"""

import sys

import tensorflow as tf


def count_new_graphs(function):
    """Each trace makes a graph, so this also sees those of the library's own functions."""
    called = []
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
    try:
        function()
    finally:
        sys.setprofile(None)
    return called.count(tf.Graph.__init__.__code__)


def check_traces(calls=3, own_function=False):
    inputs = tf.keras.Input(shape=(1,))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1)(inputs))
    model.compile(optimizer="sgd", loss="mse")
    x = tf.ones([2, 1])
    train_step = tf.function(model.train_step, autograph=False) if own_function else None

    def step():
        return train_step((x, x)) if own_function else model.train_on_batch(x, x)

    step()
    traced = sum(count_new_graphs(step) > 0 for _ in range(calls))
    assert traced < calls, f"each of {calls} later calls was traced again"


if __name__ == "__main__":
    check_traces()
