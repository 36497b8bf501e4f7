"""Under XLA, the int32 mean of two copies of 2,000,000,000 is negative.

The compiled sum wraps round in 32 bits before it is divided. The ordinary kernel gives the true
mean.

Workaround: cast to int64 first.
"""

import tensorflow as tf


def check_mean(value=2 * 10**9, count=2, widen=False):
    @tf.function(autograph=False, jit_compile=True)
    def mean(x):
        return tf.reduce_mean(tf.cast(x, tf.int64) if widen else x)

    found = int(mean(tf.fill([count], value)))
    assert found == value, f"the mean is {found}"


if __name__ == "__main__":
    check_mean()
