"""A long list that a Keras model merely holds as an attribute slows every eager training step.

The list is tracked in case it holds layers or variables, and the model searches it again in each
step. Function calls are counted here, since they show it without noise.

Workaround: hold the data as a NumPy array, or outside the model.
"""

import sys

import numpy as np
import tensorflow as tf


def count_calls(function):
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        function()
    finally:
        sys.setprofile(None)
    return events.count("call") + events.count("c_call")


class Holder(tf.keras.Model):
    def __init__(self, unused):
        super().__init__()
        self.dense = tf.keras.layers.Dense(1)
        self.unused = unused

    def call(self, inputs):
        return self.dense(inputs)


def calls_in_a_step(unused):
    model = Holder(unused)

    def step():
        with tf.GradientTape() as tape:
            loss = model(tf.ones([1, 1]))
        return tape.gradient(loss, model.trainable_variables)

    step()
    return count_calls(step)


def check_calls(length=1000, as_array=False):
    container = np.array if as_array else list
    short, long = (calls_in_a_step(container(range(count))) for count in (1, length))
    assert long - short < length / 2, f"a step went from {short} to {long} calls"


if __name__ == "__main__":
    check_calls()
