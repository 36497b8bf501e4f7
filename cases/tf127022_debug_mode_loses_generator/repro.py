"""In tf.data's debug mode, a dataset from a generator fails after a garbage collection.

The collection removes a Python callback that the iterator still needs, and the next element raises
"Could not find callback". In a real job that happens at an arbitrary step.

Workaround: leave debug mode off.
"""

import gc

import tensorflow as tf


def read_all(count=3, collect_after=0, debug=True):
    if debug:
        tf.data.experimental.enable_debug_mode()
    dataset = tf.data.Dataset.from_generator(
        lambda: range(count), output_signature=tf.TensorSpec([], tf.int32)
    )
    read = []
    for element in dataset:
        read.append(int(element))
        if read[-1] == collect_after:
            gc.collect()
    return read


if __name__ == "__main__":
    assert read_all() == [0, 1, 2]
