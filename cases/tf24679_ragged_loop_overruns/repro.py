"""A for loop over a RaggedTensor raises an error after the last row.

Python iterates by indexing until it meets an IndexError. A row past the end raised
InvalidArgumentError, which does not end a loop.

Workaround: loop over range(nrows()).
"""

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_rows(rows, by_index=False):
    v1.enable_eager_execution()
    ragged = tf.ragged.constant(rows, tf.int32)
    loop = (ragged[i] for i in range(int(ragged.nrows()))) if by_index else ragged
    found = [row.numpy().tolist() for row in loop]
    assert found == rows, f"the loop gave {found}"


if __name__ == "__main__":
    check_rows([[7, 8, 9], [], [1]])
