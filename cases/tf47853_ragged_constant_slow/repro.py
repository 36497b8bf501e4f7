"""tf.ragged.constant goes through a NumPy array one number at a time.

It checks the nesting and gathers the values in Python, so ten million numbers take seconds where
tf.constant takes milliseconds. Function calls are counted here, since they show it without noise.

Workaround: concatenate the rows, and use tf.RaggedTensor.from_row_lengths.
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


def from_lengths(rows):
    return tf.RaggedTensor.from_row_lengths(np.concatenate(rows), [len(row) for row in rows])


def check_calls(lengths=(3000, 2000), by_lengths=False):
    build = from_lengths if by_lengths else tf.ragged.constant
    short, long = [np.arange(2) for _ in lengths], [np.arange(length) for length in lengths]
    assert build(long).to_list() == [row.tolist() for row in long]
    extra = count_calls(lambda: build(long)) - count_calls(lambda: build(short))
    assert extra < sum(lengths) / 2, f"{extra} more calls for {sum(lengths)} numbers"


if __name__ == "__main__":
    check_calls()
