"""tf.sparse.add drops an entry whose sum is the least int32 or int64, so that it reads as 0.

A sum is kept if its magnitude reaches the threshold, which is 0 by default. The magnitude of the
least integer does not fit its type.

Found by fuzzing, and not reported upstream.

Workaround: add a dense tensor to the sparse one.
"""

import numpy as np
import tensorflow as tf


def check_sum(dtype="int32", dense=False):
    least = np.iinfo(dtype).min
    half = tf.SparseTensor([[0]], np.array([least // 2], dtype), [1])
    if dense:
        total = tf.sparse.add(half, tf.sparse.to_dense(half))
    else:
        total = tf.sparse.to_dense(tf.sparse.add(half, half))
    found = total.numpy().tolist()
    assert found == [least], f"the sum is {found}, and not [{least}]"


if __name__ == "__main__":
    check_sum()
