"""Every eager call of tf.random.normal leaves a few hundred bytes behind.

No seed is set and no result is kept, yet resident memory climbs steadily. The leak has appeared
twice, at different rates, and it is not known whether the cause was the same.

Workaround: draw with NumPy, and convert the result to a tensor. On 2.16 that only slows the leak.
"""

import mmap

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def draw(source="tensorflow", shape=(4, 1)):
    """Workload: one small tensor of normal noise."""
    (v1 if hasattr(v1, "enable_eager_execution") else tf.contrib.eager).enable_eager_execution()
    return {
        "tensorflow": lambda: v1.random_normal(shape),
        "numpy": lambda: tf.constant(np.random.normal(size=shape)),
    }[source]


def resident_after(step, calls):
    for _ in range(calls):
        step()
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[1]) * mmap.PAGESIZE


if __name__ == "__main__":
    step = draw()
    early, late = resident_after(step, 500), resident_after(step, 4000)
    print(f"{early // 1000} kB resident, then {late // 1000} kB after 4000 more calls")
