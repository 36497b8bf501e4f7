"""With float16 predictions, the sparse cross-entropy scores a label above 2048 as another class.

The integer labels are cast to the type of the predictions and back, and float16 rounds 2049 to
2048. For bfloat16 the limit is 256. A language model's vocabulary is far beyond both.

Workaround: cast the predictions to float32.
"""

import tensorflow as tf


def check_certain_prediction(dtype="float16", label=2049):
    logits = tf.cast(20 * tf.one_hot([label], label + 1), dtype)
    cross_entropy = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    loss = float(tf.cast(cross_entropy(tf.constant([label]), logits), tf.float32))
    assert loss < 0.01, f"a right and certain prediction has a loss of {loss:g}"


if __name__ == "__main__":
    check_certain_prediction()
