"""After tf.random.set_seed, a dataset's map draws the same random numbers in every epoch.

Each new iterator starts the map's random ops from the beginning of their sequence, so a seed that
was set for reproducibility turns augmentation into one fixed change to each element. With no seed,
the epochs differ.

Workaround: loop once over dataset.repeat(epochs), so that one iterator serves all the epochs.
"""

import tensorflow as tf


def check_epochs_differ(size=3, seed=7, one_loop=False):
    tf.random.set_seed(seed)
    noise = tf.data.Dataset.range(size).map(lambda _: tf.random.uniform([]))
    loops = [noise.repeat(2)] if one_loop else [noise, noise]
    drawn = [float(number) for loop in loops for number in loop]
    assert drawn[:size] != drawn[size:], "both epochs drew the same numbers"


if __name__ == "__main__":
    check_epochs_differ()
