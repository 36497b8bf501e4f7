"""A loaded dataset that is extended and saved to the same folder loses all its old elements.

Dataset.load is lazy, so the folder is read only while it is being saved to. Nothing is raised, and
afterwards the folder gives only the elements that were added.

Workaround: save to another folder.
"""

import os
import tempfile

import tensorflow as tf


def check_extended(old=3, added=2, destination="first"):
    with tempfile.TemporaryDirectory() as folder:
        source, target = os.path.join(folder, "first"), os.path.join(folder, destination)
        tf.data.Dataset.range(old).save(source)
        more = tf.data.Dataset.range(old, old + added)
        tf.data.Dataset.load(source).concatenate(more).save(target)
        kept = [int(element) for element in tf.data.Dataset.load(target)]
    assert kept == list(range(old + added)), f"the folder holds {kept}"


if __name__ == "__main__":
    check_extended()
