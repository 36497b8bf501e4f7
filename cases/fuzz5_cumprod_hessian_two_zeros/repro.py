"""The Hessian of cumprod is 0 where two factors are zero.

2.22 mended the gradient at zeros, but the gradient of that gradient is right for a single zero
only. Earlier releases give NaN or 0, as they do for the gradient itself (tf3862).

Found by fuzzing, and not reported upstream.

Workaround: multiply the factors one by one.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_hessian(reverse=False, by_hand=False):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float64, [2])
        products = x[0] + x[0] * x[1] if by_hand else v1.cumprod(x, reverse=reverse)
        (gradient,) = tf.gradients(products, x)
        rows = [tf.gradients(gradient[row], x)[0] for row in range(2)]
        found = np.array(session.run(rows, {x: [0.0, 0.0]}))
    assert np.allclose(found, [[0, 1], [1, 0]]), f"the Hessian is {found.tolist()}"


if __name__ == "__main__":
    check_hessian()
