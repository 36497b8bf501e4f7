"""A Huber loss that is saved and loaded has a delta of 1, whatever it had before.

Its get_config holds only the name and the reduction, so a loaded model goes on training with
another loss. CosineSimilarity loses its axis in the same way.

Workaround: compile the loaded model again, with the loss that it had.
"""

import tensorflow as tf


def check_round_trip(name, **options):
    loss = getattr(tf.keras.losses, name)(**options)
    restored = type(loss).from_config(loss.get_config())
    y_true, y_pred = tf.constant([[0.0, 1.0], [1.0, 1.0]]), tf.constant([[4.0, 0.0], [4.0, 5.0]])
    before, after = (float(each(y_true, y_pred)) for each in (loss, restored))
    assert before == after, f"{name} gave {before:.3f}, and its copy gives {after:.3f}"


if __name__ == "__main__":
    check_round_trip("Huber", delta=2.0)
