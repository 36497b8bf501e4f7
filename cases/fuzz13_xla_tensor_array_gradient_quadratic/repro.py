"""Under XLA, the gradient of a loop that fills a TensorArray slows with the square of its length.

One loop of 1600 trips takes many times as long as 16 loops of 100, which do the same work. So each
backward trip must be paying for the whole array. Without XLA the two take about as long.

Found by fuzzing, and not reported upstream.

Workaround: leave the function uncompiled.
"""

import timeit

import tensorflow as tf


def differentiate(trips, loops=1, compiled=True):
    def body(trip, value, array):
        return trip + 1, value, array.write(trip, value)

    @tf.function(autograph=False, jit_compile=compiled)
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            start = (0, x, tf.TensorArray(x.dtype, trips, element_shape=x.shape))
            _, _, array = tf.while_loop(
                lambda trip, *_: trip < trips, body, start, maximum_iterations=trips
            )
            total = tf.reduce_sum(array.stack())
        return tape.gradient(total, x)

    x = tf.ones([128], tf.float64)
    return lambda: sum(gradient(x).numpy() for _ in range(loops))


if __name__ == "__main__":
    for trips, loops in [(1600, 1), (100, 16)]:
        seconds = min(timeit.repeat(differentiate(trips, loops), number=1, repeat=3))
        print(f"{loops} of {trips} trips: {seconds:.3f} s")
