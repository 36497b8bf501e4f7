"""The Hessian of reduce_prod is wrong wherever a factor is zero.

The first derivative is made of cumulative products, whose own gradient divides by the factors.
At a zero that gives NaN in older releases, and 0 in later ones.

Workaround: unstack the factors and multiply them one by one.
"""

import functools
import operator

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_hessian(factors=(0.0, 3.0), dtype="float32", one_by_one=False):
    indices = range(len(factors))
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(dtype, [len(factors)])
        product = functools.reduce(operator.mul, tf.unstack(x)) if one_by_one else tf.reduce_prod(x)
        (gradient,) = tf.gradients(product, x)
        rows = [tf.gradients(gradient[i], x)[0] for i in indices]
        found = np.array(session.run(rows, {x: factors}))
    expected = [[(i != j) * np.delete(factors, [i, j]).prod() for j in indices] for i in indices]
    assert np.allclose(found, expected), f"the Hessian is {found.tolist()}"


if __name__ == "__main__":
    check_hessian()
