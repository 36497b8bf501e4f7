"""Dataset.shuffle ignores its seed if reshuffle_each_iteration is False.

Two seeds give one and the same order. With reshuffling left on, the seed is respected.

Workaround: leave reshuffling on, and fix the order with cache().
"""

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def one_shot_iterator(dataset):
    if hasattr(v1.data, "make_one_shot_iterator"):
        return v1.data.make_one_shot_iterator(dataset)
    return dataset.make_one_shot_iterator()


def first_epoch(size, seed, cached):
    with tf.Graph().as_default(), v1.Session() as session:
        dataset = tf.data.Dataset.range(size).shuffle(size, seed, reshuffle_each_iteration=cached)
        if cached:
            dataset = dataset.cache()
        epoch = one_shot_iterator(dataset.repeat().batch(size)).get_next()
        order = session.run(epoch).tolist()
    assert sorted(order) == list(range(size)), f"{order} is no permutation"
    return order


def check_seeds_differ(size=40, seed=11, cached=False):
    one, other = (first_epoch(size, each, cached) for each in (seed, seed + 1))
    assert one != other, f"seeds {seed} and {seed + 1} give the same order: {one}"


if __name__ == "__main__":
    check_seeds_differ()
