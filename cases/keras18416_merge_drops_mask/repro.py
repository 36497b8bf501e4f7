"""Merging layers such as Add drop the masks of their inputs.

After a residual connection the padding therefore counts as data.

Workaround: compute the mask, and pass it to the later layers as an argument.
"""

import tensorflow as tf


def check_mean_skips_padding(name="Add", expected=6, pass_mask=False):
    masking = tf.keras.layers.Masking()
    padded = tf.constant([[[2.0], [4.0], [0.0]]])
    steps = masking(padded)
    merged = getattr(tf.keras.layers, name)()([steps, steps])
    arguments = {"mask": masking.compute_mask(padded)} if pass_mask else {}
    mean = tf.keras.layers.GlobalAveragePooling1D()(merged, **arguments).numpy().item()
    assert mean == expected, f"the mean after {name} is {mean:g}, not {expected}"


if __name__ == "__main__":
    check_mean_skips_padding()
