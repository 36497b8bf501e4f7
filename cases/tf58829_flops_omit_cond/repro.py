"""The profiler counts no floating-point operations for the work inside a tf.cond.

In a tf.function each branch is a function of its own, called by a single If node. The profiler
adds up the nodes of the outer graph only.

Workaround: trace each branch by itself, and profile that.
"""

import tensorflow as tf

profiler = tf.compat.v1.profiler


def branch(x):
    return tf.matmul(x, x)


def check_flops(size=20, in_cond=True):
    @tf.function(autograph=False)
    def model(x, flag):
        return tf.cond(flag, lambda: branch(x), lambda: branch(x)) if in_cond else branch(x)

    traced = model.get_concrete_function(tf.TensorSpec([size, size]), tf.TensorSpec([], tf.bool))
    builder = profiler.ProfileOptionBuilder
    options = builder(builder.float_operation()).with_empty_output().build()
    counted = profiler.profile(traced.graph, options=options).total_float_ops
    needed = 2 * size**3
    assert counted >= needed, f"counted {counted} operations, and one product takes {needed}"


if __name__ == "__main__":
    check_flops()
