"""In eager mode, each loop over a shuffled dataset has the same order.

reshuffle_each_iteration=True takes effect under repeat(), but not from one Python loop to the
next. On 1.x this turns on eager execution alone, and no other behaviour of 2.x.

Workaround: make all the epochs in one loop, with repeat().
"""

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_reshuffled(size=40, one_loop=False):
    v1.enable_eager_execution()
    dataset = tf.data.Dataset.range(size).shuffle(size, reshuffle_each_iteration=True)
    loops = [dataset.repeat(2)] if one_loop else [dataset, dataset]
    seen = [int(element.numpy()) for loop in loops for element in loop]
    first, second = seen[:size], seen[size:]
    assert sorted(first) == sorted(second) == list(range(size)), "an epoch is no permutation"
    assert first != second, f"both epochs have the same order: {first}"


if __name__ == "__main__":
    check_reshuffled()
