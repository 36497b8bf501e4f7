"""After a global seed is set, each eager random op leaks memory.

Every call is given a new op seed. The seed is an attribute of the op, so the eager kernel cache
gains an entry each time: 1 to 3 kB up to 2.9, and about 40 kB from 2.10.

Workaround: pass a fixed op seed as well. One kernel then serves all calls, and draws still vary.
"""

import mmap
import timeit

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
(v1 if hasattr(v1, "enable_eager_execution") else tf.contrib.eager).enable_eager_execution()


def sampling(distribution="uniform", op_seed=None):
    """Workload: draw two numbers."""
    v1.set_random_seed(5)
    sample = getattr(v1, f"random_{distribution}")
    return lambda: sample([2], seed=op_seed)


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * mmap.PAGESIZE


if __name__ == "__main__":
    for op_seed in (1, None):
        step = sampling(op_seed=op_seed)
        timeit.timeit(step, number=100)
        before = resident_bytes()
        timeit.timeit(step, number=500)
        print(f"op seed {op_seed}: {(resident_bytes() - before) / 500:.0f} bytes a call")
