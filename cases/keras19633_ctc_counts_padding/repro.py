"""The CTC loss takes the zeros that pad a label for part of it.

Index 0 is the blank, and there is no other way to batch labels of different lengths. The loss
gives every label the width of the batch as its length, so padding changes the result.

Workaround: call keras.ops.ctc_loss with the true lengths.
"""

import itertools

import numpy as np
import tensorflow as tf

STEPS, SYMBOLS = 6, 3


def uniform_loss(label):
    """All paths are equally likely, so count those that spell the label."""
    paths = list(itertools.product(range(SYMBOLS), repeat=STEPS))
    spelt = [[symbol for symbol, _ in itertools.groupby(path) if symbol] for path in paths]
    return -np.log(spelt.count(label) / len(paths))


def check_loss(padding=1, with_lengths=False):
    label = [1, 2]
    padded, logits = tf.constant([label + [0] * padding]), tf.zeros((1, STEPS, SYMBOLS))
    if with_lengths:
        lengths = tf.constant([len(label)]), tf.constant([STEPS])
        loss = float(tf.keras.ops.ctc_loss(padded, logits, *lengths)[0])
    else:
        loss = float(tf.keras.losses.CTC()(padded, logits))
    expected = uniform_loss(label)
    assert abs(loss - expected) < 1e-3, f"the CTC loss is {loss:.3f}, not {expected:.3f}"


if __name__ == "__main__":
    check_loss()
