"""Every distinct Python number that is converted to an eager tensor is kept for good.

A cache holds each number with its tensor, and has no limit, so a loop that passes a step count or a
learning rate grows by hundreds of bytes a step. The numbers' reference counts show it exactly.

Workaround: wrap the number in np.array before it reaches TensorFlow.
"""

import gc
import sys

import numpy as np
import tensorflow as tf


def check_numbers_are_released(count=5000, as_arrays=False):
    numbers = [np.array(step + 0.5) if as_arrays else step + 0.5 for step in range(count)]
    before = sum(map(sys.getrefcount, numbers))
    total = sum(float(tf.constant(number)) for number in numbers)
    assert total == count * count / 2
    gc.collect()
    kept = sum(map(sys.getrefcount, numbers)) - before
    assert kept < count / 2, f"{kept} of {count} numbers are still held"  # a bounded cache passes


if __name__ == "__main__":
    check_numbers_are_released()
