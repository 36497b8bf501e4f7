"""A shuffled dataset that is restored from a checkpoint goes back to its first epoch's order.

tf.train.Checkpoint accepts the dataset, but does not keep how often it has been reshuffled. A
seeded job that resumes therefore repeats the orders that it has already trained on.

Workaround: checkpoint one iterator over dataset.repeat(), instead of the dataset.
"""

import os
import tempfile

import tensorflow as tf


def start_job(size, one_iterator):
    """A checkpoint of the input, and a function that reads one epoch from it."""
    data = tf.data.Dataset.range(size).shuffle(size, seed=1)
    if one_iterator:
        data = iter(data.repeat())

    def read_epoch():
        elements = iter(data)
        return [int(next(elements)) for _ in range(size)]

    return tf.train.Checkpoint(data=data), read_epoch


def check_resumed_order(size=12, one_iterator=False):
    with tempfile.TemporaryDirectory() as folder:
        checkpoint, read_epoch = start_job(size, one_iterator)
        first = read_epoch()
        saved = checkpoint.save(os.path.join(folder, "input"))
        second = read_epoch()

        checkpoint, read_epoch = start_job(size, one_iterator)
        checkpoint.restore(saved)
        resumed = read_epoch()
    assert first != second, "the dataset was not reshuffled"
    assert resumed != first, "the resumed job repeats the first epoch"
    assert resumed == second, f"the resumed job reads {resumed}, not {second}"


if __name__ == "__main__":
    check_resumed_order()
