"""unsorted_segment_max of [6, nan, 1] is 1.

Propagating the NaN would give NaN, and skipping it would give 6. The CPU kernel does neither: it
forgets the values that came before the NaN.

Workaround: replace each NaN with -inf first.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_maximum(values=(6, np.nan, 1), dtype="float32", mask_nan=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(dtype, [len(values)])
        data = tf.where(v1.is_nan(x), tf.zeros_like(x) - np.inf, x) if mask_nan else x
        (found,) = session.run(v1.unsorted_segment_max(data, [0] * len(values), 1), {x: values})
    assert np.isnan(found) or found == np.nanmax(values), f"the maximum is given as {found}"


if __name__ == "__main__":
    check_maximum()
