"""per_image_standardization of a uint8 image returns uint8, with all below the mean set to 0.

The result is converted back to the type of the input with saturation, so its mean is not 0 and its
variance is not 1.

Workaround: cast the image to float32 first.
"""

import numpy as np
import tensorflow as tf


def check_standardized(dtype="uint8"):
    image = (20 * np.arange(12).reshape(2, 2, 3)).astype(dtype)
    found = tf.image.per_image_standardization(tf.constant(image)).numpy()
    expected = (image - image.mean()) / image.std()
    assert np.allclose(found, expected, atol=1e-4), (
        f"the result is {found.dtype} with a mean of {found.mean():.1f}"
    )


if __name__ == "__main__":
    check_standardized()
