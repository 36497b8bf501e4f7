"""Saving a lookup layer does Python work for each word, if its vocabulary was given as a list.

The layer keeps the list as an attribute, which is tracked, and each search for things to save goes
through all of it. Function calls are counted here, since they show it without noise.

Workaround: give the vocabulary as a NumPy array.
"""

import sys
import tempfile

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


def saving(words, as_array, folder):
    vocabulary = [f"word{number}" for number in range(words)]
    module = tf.Module()
    module.lookup = tf.keras.layers.StringLookup(
        vocabulary=np.array(vocabulary) if as_array else vocabulary
    )
    return lambda: tf.saved_model.save(module, tempfile.mkdtemp(dir=folder))


def check_calls(words=500, as_array=False):
    with tempfile.TemporaryDirectory() as folder:
        saving(2, as_array, folder)()  # the first save does more than later ones
        few, many = (count_calls(saving(count, as_array, folder)) for count in (2, words))
    assert many - few < 10 * words, f"saving makes {(many - few) // words} calls a word"


if __name__ == "__main__":
    check_calls()
