"""In a tf.function, a while_loop that reshapes its variable to its own shape comes back empty.

It was reported as a fault of XLA's autoclustering, but it shows without XLA, and goes away when the
graph optimiser's constant folding is off.

Workaround: tf.config.optimizer.set_experimental_options({"constant_folding": False}).
"""

import tensorflow as tf


def check_doubling(trips=5, constant_folding=True):
    if not constant_folding:
        tf.config.optimizer.set_experimental_options({"constant_folding": False})

    def double(i, column):
        return i + 1, tf.reshape(column, (-1, 1)) + column

    @tf.function(autograph=False)
    def run(x):
        return tf.while_loop(lambda i, _: i < trips, double, (0, tf.reshape(x, (-1, 1))))[1]

    found = run(tf.constant([4.0, 5.0])).numpy().tolist()
    assert found == [[4 * 2**trips], [5 * 2**trips]], f"the loop returns {found}"


if __name__ == "__main__":
    check_doubling()
