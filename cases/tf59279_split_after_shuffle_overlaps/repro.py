"""Splitting a shuffled dataset with take and skip puts validation examples into the training set.

By default, shuffle gives a new order to every loop, even with a seed. The two parts are read in
separate loops, so each is cut from a different order.

Workaround: shuffle with reshuffle_each_iteration=False before splitting.
"""

import tensorflow as tf


def check_disjoint(size=40, fixed_order=False):
    options = {"reshuffle_each_iteration": False} if fixed_order else {}
    examples = tf.data.Dataset.range(size).shuffle(size, seed=1, **options)
    training = {int(example) for example in examples.take(size // 2)}
    validation = {int(example) for example in examples.skip(size // 2)}
    shared = training & validation
    assert not shared, f"{len(shared)} of {len(validation)} validation examples are trained on"


if __name__ == "__main__":
    check_disjoint()
