"""Whatever the generator of Dataset.from_generator refers to outlives the dataset.

TensorFlow keeps the generator function after the dataset is exhausted and dropped, and so its
closure too. A loop that makes a dataset of each batch of data therefore keeps every batch.

Workaround: let the generator reach its data through a container, and empty that afterwards.
"""

import gc
import weakref

import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


class Payload:
    value = 7


def read_once(empty_afterwards):
    """Exhausts a dataset over a new payload, and returns a weak reference to the payload."""
    container = [Payload()]
    reference = weakref.ref(container[0])

    def generate():
        yield container[0].value

    dataset = tf.data.Dataset.from_generator(generate, tf.int32)
    assert [element.numpy() for element in dataset] == [Payload.value]
    if empty_afterwards:
        container.clear()
    return reference


def check_released(datasets=4, empty_afterwards=False):
    v1.enable_eager_execution()
    references = [read_once(empty_afterwards) for _ in range(datasets)]
    gc.collect()
    alive = sum(reference() is not None for reference in references)
    assert alive <= 1, f"{alive} of {datasets} payloads are still alive"


if __name__ == "__main__":
    check_released()
