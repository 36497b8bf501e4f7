"""A loop that calls iterator.get_next() for each element runs out of threads.

In a graph, get_next() does not fetch an element: it adds an op. The kernel of each such op has a
thread of its own, which lives as long as the session.

Workaround: call get_next() once, and run its result in the loop.
"""

import itertools
import os

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def one_shot_iterator(dataset):
    if hasattr(v1.data, "make_one_shot_iterator"):
        return v1.data.make_one_shot_iterator(dataset)
    return dataset.make_one_shot_iterator()


def read_element(anew=True):
    """Workload: take the next of 0, 1, 2, ..."""
    with tf.Graph().as_default() as graph:
        iterator = one_shot_iterator(tf.data.Dataset.from_generator(itertools.count, tf.int64))
        element = iterator.get_next()
        session = v1.Session()
    expected = itertools.count()

    def step():
        with graph.as_default():
            assert session.run(iterator.get_next() if anew else element) == next(expected)

    return step


def threads_after(step, runs):
    for _ in range(runs):
        step()
    return len(os.listdir("/proc/self/task"))


if __name__ == "__main__":
    step = read_element()
    before, after = threads_after(step, 3), threads_after(step, 20)
    assert after - before < 5, f"20 elements took the threads from {before} to {after}"
