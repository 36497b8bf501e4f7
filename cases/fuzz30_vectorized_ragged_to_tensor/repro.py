"""vectorized_map raises an error if its function makes a ragged tensor dense.

The op behind to_tensor has no vectorised form, so it is run in a loop. Its shape argument is the
constant -1, which stands for any shape. Inside the loop that is no longer known to be a constant,
and shape inference refuses it. The function takes and returns dense tensors only.

Found by fuzzing, and not reported upstream. Issue 51771 is about mapping over a ragged tensor.

Workaround: give to_tensor a shape.
"""

import tensorflow as tf


def check_rows(count=2, with_shape=False):
    def padded(values):
        rows = tf.RaggedTensor.from_row_splits(values, [0, 1, 3], validate=False)
        return rows.to_tensor(shape=[2, 2] if with_shape else None)

    @tf.function(autograph=False)
    def all_padded(batch):
        return tf.vectorized_map(padded, batch)

    found = all_padded(tf.ones([count, 3])).numpy().tolist()
    assert found == [[[1, 0], [1, 1]]] * count, f"the result is {found}"


if __name__ == "__main__":
    check_rows()
