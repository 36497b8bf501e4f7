"""Under XLA, a while_loop that counts from 0 in twos while i < 1 never runs its body.

It should run once and return 2, but it returns 0. A step of 5 does the same, while a limit of 2 or
a start of 3 is handled rightly.

Workaround: pass the limit as a tensor argument, so that the compiler cannot count the trips.
"""

import tensorflow as tf


def check_count(step=2, constant_limit=True):
    @tf.function(autograph=False, jit_compile=True)
    def count(limit):
        return tf.while_loop(lambda i: i < limit, lambda i: [i + step], [tf.constant(0)])

    (found,) = tf.nest.flatten(count(1 if constant_limit else tf.constant(1)))
    assert int(found) == step, f"the counter ends at {int(found)}"


if __name__ == "__main__":
    check_count()
