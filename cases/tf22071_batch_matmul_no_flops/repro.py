"""The profiler counts no floating-point operations in a batched matmul.

An op is counted only if a formula is registered for its type. MatMul had one, and BatchMatMul
did not.

Workaround: profile a graph that multiplies the matrices one by one.
"""

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_flops(batch=3, size=20, one_by_one=False):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [batch, size, size])
        for operand in tf.unstack(x) if one_by_one else [x]:
            tf.matmul(operand, operand)
    builder = v1.profiler.ProfileOptionBuilder
    options = builder(builder.float_operation()).with_empty_output().build()
    counted = v1.profiler.profile(graph, options=options).total_float_ops
    expected = batch * 2 * size**3
    assert counted == expected, f"{counted} operations are counted, not {expected}"


if __name__ == "__main__":
    check_flops()
