"""A generator behind Dataset.from_generator stays alive after its session is closed.

The dataset let go of a generator only when it was exhausted, so one that is abandoned half way
keeps all that it holds for as long as the graph lives. The symptom came back in 2.1 alone.

Workaround: let the generator end, and read the dataset up to its OutOfRangeError.
"""

import contextlib
import gc
import itertools
import weakref

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


class Resource:
    """Stands for a file or a buffer that the generator holds."""


def one_shot_iterator(dataset):
    if hasattr(v1.data, "make_one_shot_iterator"):
        return v1.data.make_one_shot_iterator(dataset)
    return dataset.make_one_shot_iterator()


def check_released(sessions=4, exhaust=False):
    references = []

    def generate():
        resource = Resource()
        references.append(weakref.ref(resource))
        yield from [0] if exhaust else itertools.count()

    with tf.Graph().as_default() as graph:
        dataset = tf.data.Dataset.from_generator(generate, tf.int64)
        element = one_shot_iterator(dataset).get_next()
    for _ in range(sessions):
        with v1.Session(graph=graph) as session:
            assert session.run(element) == 0
            if exhaust:
                with contextlib.suppress(tf.errors.OutOfRangeError):
                    session.run(element)
    gc.collect()
    assert len(references) == sessions
    alive = sum(reference() is not None for reference in references)
    assert alive <= 1, f"{alive} of {sessions} generators are still alive"


if __name__ == "__main__":
    check_released()
