"""Each a + b of two Keras inputs costs more than the one before it.

The Python work for a sum grows with the number of sums already made, so a large model takes
quadratic time to build. Function calls are counted here, since they show it without noise.

Workaround: add with the layer, keras.layers.Add.
"""

import sys

import tensorflow as tf


def count_calls(function):
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        function()
    finally:
        sys.setprofile(None)
    return events.count("call") + events.count("c_call")


def check_cost_is_constant(sums=150, use_layer=False):
    a, b = (tf.keras.layers.Input(shape=(4,)) for _ in "ab")
    results = []

    def add():
        results.append(tf.keras.layers.Add()([a, b]) if use_layer else a + b)

    early = min(count_calls(add) for _ in range(3))
    for _ in range(sums):
        add()
    late = min(count_calls(add) for _ in range(3))
    assert late < early + 100, f"a sum went from {early} to {late} calls"


if __name__ == "__main__":
    check_cost_is_constant()
