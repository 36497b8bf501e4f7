"""Under vectorized_map, roll along a negative axis mixes the elements of the batch.

To make room for the batch's axis, 1 is added to the axis, even a negative one. So -1 becomes 0, and
each element is given the data of its neighbour, unrolled. No error is raised.

Found by fuzzing, and not reported upstream.

Workaround: count the axis from the front.
"""

import numpy as np
import tensorflow as tf


def check_rows(shift=1, axis=-1):
    @tf.function(autograph=False)
    def all_rolled(batch):
        return tf.vectorized_map(lambda row: tf.roll(row, shift, axis), batch)

    batch = np.arange(12).reshape(3, 4)
    found = all_rolled(tf.constant(batch)).numpy().tolist()
    assert found == np.roll(batch, shift, 1).tolist(), f"the rows are {found}"


if __name__ == "__main__":
    check_rows()
