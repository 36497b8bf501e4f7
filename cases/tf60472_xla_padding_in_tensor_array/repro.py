"""Under XLA, a TensorArray filled in a loop returns padding beyond the true length of its element.

The element's length comes from tf.where. The result has the greatest length that it could have had,
so [7, 7] comes back as [7, 7, 0, 0, 0].

Workaround: cut the result to the count, which is computed rightly.
"""

import tensorflow as tf


def check_length(values=(7, 1, 1, 0, 0), trim=False):
    @tf.function(autograph=False, jit_compile=True)
    def first_for_each_match(x):
        count = tf.size(tf.where(x == 1))
        rows = tf.repeat(x[None], count, axis=0)

        def write_batch(i, array):
            return i + 1, array.write(i, rows[16 * i : 16 * (i + 1)][:, 0])

        array = tf.TensorArray(x.dtype, size=1, infer_shape=False, element_shape=[None])
        _, array = tf.while_loop(lambda i, _: i < 1, write_batch, (0, array))
        return array.concat(), count

    found, count = first_for_each_match(tf.constant(values))
    found = (found[:count] if trim else found).numpy().tolist()
    assert found == [values[0]] * values.count(1), f"the result is {found}"


if __name__ == "__main__":
    check_length()
