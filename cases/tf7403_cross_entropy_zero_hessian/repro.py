"""The second derivative of softmax_cross_entropy_with_logits is silently zero.

The fused op returns its first derivative as a second output, and its gradient function ignored
whatever flowed back into that output. 1.0 refuses with a LookupError, and 1.1 has the answer.

Workaround: write the loss with log_softmax.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_hessian_row(odds=(3, 1), dtype="float32", fused=True):
    labels = np.eye(len(odds), dtype=dtype)[-1:]
    with tf.Graph().as_default(), v1.Session() as session:
        logits = tf.constant(np.log([odds]).astype(dtype))
        if fused:
            loss = tf.nn.softmax_cross_entropy_with_logits(logits=logits, labels=labels)
        else:
            loss = -tf.reduce_sum(tf.nn.log_softmax(logits) * labels)
        (gradient,) = tf.gradients(loss, logits)
        row = session.run(tf.gradients(gradient[0, 0], logits)[0])[0]
    p = np.divide(odds, sum(odds))
    expected = (np.diag(p) - np.outer(p, p))[0]
    assert np.allclose(row, expected), f"the Hessian's row is {row.tolist()}, not {expected}"


if __name__ == "__main__":
    check_hessian_row()
