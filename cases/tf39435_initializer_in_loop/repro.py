"""A loop that calls global_variables_initializer() slows down as it goes.

The call does not look up an initializer: it adds a new one to the graph each time.

Workaround: build the initializer once, and run that op in the loop.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def resetting(shape=(4, 4), build_once=False):
    """Workload: reset a variable, and return the size of the graph."""
    with tf.Graph().as_default() as graph:
        variable = v1.Variable(tf.ones(shape))
        initializer = v1.global_variables_initializer()
    session = v1.Session(graph=graph)

    def step():
        with graph.as_default():
            session.run(initializer if build_once else v1.global_variables_initializer())
        np.testing.assert_array_equal(session.run(variable), np.ones(shape))
        return len(graph.get_operations())

    return step


if __name__ == "__main__":
    step = resetting()
    sizes = [step() for _ in range(30)]
    assert sizes[-1] == sizes[0], f"the graph grew from {sizes[0]} to {sizes[-1]} nodes"
