"""Under XLA, a gradient fails to compile if the branch that a cond does not take has a repeat.

The gradient of repeat reshapes to a shape that the forward branch computed. That branch did not
run, so the shape is a stand-in of zeros, and XLA checks the reshape against it all the same.

Found by fuzzing, and not reported upstream. Issue 59474, about padding in a cond, may be related.

Workaround: stack copies of the tensor, which needs no computed shape.
"""

import tensorflow as tf


def check_gradient(times=2, stack=False):
    def repeated(x):
        return tf.stack([x] * times, 1) if stack else tf.repeat(x, times, 0)

    @tf.function(autograph=False, jit_compile=True)
    def gradient(x, skip):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cond(skip, lambda: x, lambda: x + tf.reduce_sum(repeated(x)))
        return tf.convert_to_tensor(tape.gradient(y, x))

    found = gradient(tf.ones([2]), tf.constant(True)).numpy().tolist()
    assert found == [1, 1], f"the gradient is {found}"


if __name__ == "__main__":
    check_gradient()
