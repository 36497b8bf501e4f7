"""tf.where raises ValueError for a ragged condition with scalar branches.

The broadcasting where has no ragged version, so it tries to make a dense tensor of the condition.

Workaround: apply where to the flat values.
"""

import tensorflow as tf

tf.compat.v1.enable_eager_execution()


def mark_fives(rows, flat=False):
    where = tf.compat.v2.where
    is_five = tf.equal(tf.ragged.constant(rows, tf.int32, ragged_rank=1), 5)
    marks = tf.ragged.map_flat_values(where, is_five, 1, 0) if flat else where(is_five, 1, 0)
    return marks.to_list()


if __name__ == "__main__":
    assert mark_fives([[2, 5], [], [5]]) == [[0, 1], [], [1]]
