"""A loop over Python's range is unrolled into a tf.function, so its first call can take minutes.

AutoGraph makes a loop in the graph only of a loop over a tensor. Any other runs while the function
is traced, and leaves a copy of its body for each step.

Workaround: loop over tf.range.
"""

import tensorflow as tf


def count_operations(steps, make_range):
    @tf.function
    def repeat(x):
        for _ in make_range(steps):
            x = x + 1
        return x

    zero = tf.constant(0)
    assert int(repeat(zero)) == steps
    return len(repeat.get_concrete_function(zero).graph.get_operations())


def check_graph_size(steps=50, over_tensor=False):
    make_range = tf.range if over_tensor else range
    short, long = (count_operations(count, make_range) for count in (2, steps))
    assert long - short < steps / 2, f"{short} operations for 2 steps, and {long} for {steps}"


if __name__ == "__main__":
    check_graph_size()
