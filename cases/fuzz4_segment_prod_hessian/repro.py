"""The Hessian of unsorted_segment_prod is NaN at one zero, and that of segment_prod is 0 at two.

Their gradients divide the product by each factor, and select another formula where it is zero. The
unsorted op still divides by that zero in the branch that is not selected, so the next derivative is
NaN. Where two factors are zero both ops select a constant 0, whose derivative is lost.

Found by fuzzing, and not reported upstream.

Workaround: multiply the factors one by one.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)

PRODUCTS = {
    "unsorted": lambda x: v1.unsorted_segment_prod(x, [0, 0], 1),
    "sorted": lambda x: v1.segment_prod(x, [0, 0]),
    "by hand": lambda x: x[0] * x[1],
}


def check_hessian(product="unsorted", values=(0.0, 3.0)):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float64, [2])
        (gradient,) = tf.gradients(PRODUCTS[product](x), x)
        rows = [tf.gradients(gradient[row], x)[0] for row in range(2)]
        found = np.array(session.run(rows, {x: values}))
    assert np.allclose(found, [[0, 1], [1, 0]]), f"the Hessian is {found.tolist()}"


if __name__ == "__main__":
    check_hessian()
