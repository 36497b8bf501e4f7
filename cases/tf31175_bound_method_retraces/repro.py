"""A tf.function is traced again on every call if an argument is a bound method, such as model.step.

Python makes a new method object each time the attribute is read. They all compare equal, and yet
the trace for one is not found for the next.

Workaround: read the method into a variable once and pass that, or pass the object itself.
"""

import tensorflow as tf


class Model:
    def __init__(self):
        self.traces = 0

    def step(self, x):
        self.traces += 1
        return x + 1


def check_traces(calls=5, read_once=False):
    model = Model()
    held = model.step if read_once else None
    run = tf.function(lambda step, x: step(x), autograph=False)
    for _ in range(calls):
        assert int(run(held or model.step, tf.constant(1))) == 2
    assert model.traces <= 2, f"{model.traces} traces for {calls} calls with one method"


if __name__ == "__main__":
    check_traces()
