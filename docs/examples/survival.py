"""Fit the chance that a customer stays for another month."""

import json

import numpy as np
import tensorflow as tf

SETTINGS = {"months": 3, "rate": 0.1, "steps": 5}


class History:
    def __init__(self):
        self.losses = []

    def add(self, loss):
        self.losses.append(round(float(loss), 3))

    def summary(self):
        return json.dumps({"first": self.losses[0], "last": self.losses[-1]})


def expected_months(stays):
    return tf.reduce_sum(tf.math.cumprod(stays))


def fit(observed, history):
    stays = tf.Variable(tf.fill([SETTINGS["months"]], 0.5))
    for _ in range(SETTINGS["steps"]):
        with tf.GradientTape() as tape:
            loss = tf.square(expected_months(stays) - observed)
        stays.assign_sub(SETTINGS["rate"] * tape.gradient(loss, stays))
        history.add(loss)
    return stays


def sensitivity(stays):
    with tf.GradientTape() as tape:
        tape.watch(stays)
        months = expected_months(stays)
    return tape.gradient(months, stays).numpy()


history = History()
fitted = fit(1.2, history)
print(history.summary())
assert sensitivity(fitted).min() > 0

everyone_leaves = tf.constant([0.5, 0.0, 0.5])
slopes = sensitivity(everyone_leaves)
assert np.isclose(slopes[1], 0.75), "the second month does not matter"
