"""Each step of a loop is slower than the last, because the graph keeps growing.

The reported loop wraps a new mask in a new constant and builds SBNet's reduce_mask on it, 2,000
times. Every step adds nodes and 157 kB of constants to the default graph, and the Session places
the whole graph again. Any op would do the same, so reduce_mask is made of stock ops here.

A new Session for each run, as the thread advises, is no cure: the default graph still grows.

Workaround: build once and feed the mask. Graph.finalize() then guards against a relapse.
"""

import time

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def padding(size, block, kernel, stride, mode):
    """Cells to add before and after an axis, so that whole blocks cover it."""
    extra = max((-(-size // stride) - 1) * stride + kernel - size, 0) if mode == "SAME" else 0
    return [extra // 2, extra - extra // 2 + (block - size) % (block - kernel + stride)]


def reduce_mask(mask, block=5, kernel=5, stride=1, mode="VALID", threshold=0.0, average=True):
    """The (image, row, column) of each block of an NHW1 mask that is active, and their count."""
    sizes = mask.get_shape().as_list()[1:3]
    pads = [[0, 0], *(padding(size, block, kernel, stride, mode) for size in sizes), [0, 0]]
    step = block - kernel + stride
    window = ([1, block, block, 1], [1, step, step, 1], "VALID")
    if average:
        excess = v1.nn.avg_pool(tf.pad(mask, pads), *window) - threshold
    else:  # padded after the shift, so that a cell outside the mask is never above the threshold
        excess = v1.nn.max_pool(tf.pad(mask - threshold, pads), *window)
    active = v1.where(excess[:, :, :, 0] > 0)
    # SBNet never returns an empty list: with no active block it gives the one row (0, 0, 0).
    count = tf.maximum(tf.shape(active)[0], 1)
    return tf.pad(active, [[0, 1], [0, 0]])[:count], count


def active_blocks(mask, **settings):
    with tf.Graph().as_default(), v1.Session() as session:
        return session.run(reduce_mask(tf.constant(mask), **settings))


def loop(style, shape=(50, 28, 28, 1)):
    """Workload: one step of the loop, written in one of four styles."""
    getattr(v1, "disable_eager_execution", lambda: None)()
    random = np.random.RandomState(0)

    def draw():
        return (random.uniform(size=shape) > 0.9).astype("float32")

    def as_reported():
        return session.run(reduce_mask(tf.constant(draw())))

    def new_session():
        with v1.Session() as own:
            return own.run(reduce_mask(tf.constant(draw())))

    def new_graph():
        return active_blocks(draw())

    def built_once():
        return session.run(outputs, {mask: draw()})

    session = v1.Session()
    if style == "built_once":
        mask = v1.placeholder(tf.float32, shape)
        outputs = reduce_mask(mask)
        session.graph.finalize()
    styles = (as_reported, new_session, new_graph, built_once)
    return {step.__name__: step for step in styles}[style]


def results(style, shape, steps):
    step = loop(style, shape)
    return [step() for _ in range(steps)]


if __name__ == "__main__":
    step, seconds, nodes = loop("as_reported"), [], []
    for _ in range(100):
        started = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - started)
        nodes.append(len(v1.get_default_graph().get_operations()))
    early, late = 1000 * np.median(seconds[:10]), 1000 * np.median(seconds[-10:])
    print(f"a step takes {early:.1f} ms at first and {late:.1f} ms after 100")
    assert nodes[-1] == nodes[0], f"the graph grew from {nodes[0]} to {nodes[-1]} nodes"
