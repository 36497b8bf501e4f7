"""Each eager variable leaves a few kilobytes behind when it is dropped.

Every variable gets a name of its own. The name is an attribute of the op that makes its handle,
so the kernel cache gains an entry that is never used again.

Workaround: keep one variable and assign to it.
"""

import resource

import tensorflow as tf
from tensorflow.python.ops.resource_variable_ops import ResourceVariable

v1 = getattr(tf.compat, "v1", tf)


def new_value(reuse=False, length=2):
    """Workload: put a value into a variable, new or reused."""
    (v1 if hasattr(v1, "enable_eager_execution") else tf.contrib.eager).enable_eager_execution()
    value = tf.ones([length])
    kept = ResourceVariable(value)

    def step():
        if reuse:
            kept.assign(value)
        else:
            ResourceVariable(value)

    return step


def peak_kilobytes_after(step, runs):
    for _ in range(runs):
        step()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    step = new_value()
    print(f"RSS after 200 variables: {peak_kilobytes_after(step, 200)} kB")
    print(f"RSS after 1500 more: {peak_kilobytes_after(step, 1500)} kB")
