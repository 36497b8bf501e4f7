"""Checkpoints in a folder with square brackets in its name are neither found nor deleted.

The path is used as a glob pattern without being escaped, and so does not match itself.
latest_checkpoint returns None, which restore takes to mean a fresh start, and CheckpointManager
keeps more than max_to_keep.

Workaround: keep square brackets out of the path.
"""

import os
import tempfile

import tensorflow as tf


def save_three_keep_one(name="units[64]"):
    """The name of the latest checkpoint that is found, and how many are left on disk."""
    with tempfile.TemporaryDirectory() as parent:
        folder = os.path.join(parent, name)
        checkpoint = tf.train.Checkpoint(weight=tf.Variable(1.0))
        manager = tf.train.CheckpointManager(checkpoint, folder, max_to_keep=1)
        for _ in range(3):
            manager.save()
        latest = tf.train.latest_checkpoint(folder)
        left = sum(file.endswith(".index") for file in os.listdir(folder))
    return latest and os.path.basename(latest), left


def check_checkpoints(name="units[64]"):
    latest, left = save_three_keep_one(name)
    assert (latest, left) == ("ckpt-3", 1), f"the latest checkpoint is {latest}, of {left} on disk"


if __name__ == "__main__":
    check_checkpoints()
