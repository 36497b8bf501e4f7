"""The memory of a function that XLA compiled is not freed when the function is dropped.

Even one that doubles four numbers leaves over 100 kilobytes, so a search that builds many
compiled models grows without bound. Without XLA the same loop is steady.

Workaround: compile once and reuse the function or model, or give each its own process.
"""

import gc
import mmap

import tensorflow as tf


def use_and_drop(compiled=True, size=4):
    """Workload: a new function, called once."""
    x = tf.ones([size])
    return lambda: tf.function(lambda x: 2 * x, autograph=False, jit_compile=compiled)(x)


def resident_after(step, calls):
    for _ in range(calls):
        step()
    gc.collect()
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[1]) * mmap.PAGESIZE


if __name__ == "__main__":
    step = use_and_drop()
    early, late = resident_after(step, 10), resident_after(step, 50)
    print(f"{early // 1000} kB resident, then {late // 1000} kB after 50 more functions")
