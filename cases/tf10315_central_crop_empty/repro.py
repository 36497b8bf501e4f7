"""central_crop keeps the wrong share of an image, and for a fraction under 1/3 nothing at all.

The margin was the side divided by int(2 / (1 - fraction)), so only a few fractions, such as 0.5,
came out right.

Workaround: compute the margins and call crop_to_bounding_box.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_crop(height=240, width=320, fraction=0.33, by_box=False):
    pixels = np.arange(height * width * 3, dtype="float32").reshape(height, width, 3)
    wanted = np.multiply([height, width], fraction)
    with tf.Graph().as_default(), v1.Session() as session:
        image = tf.constant(pixels)
        if by_box:
            top, left = (int(side * (1 - fraction) / 2) for side in (height, width))
            crop = tf.image.crop_to_bounding_box(
                image, top, left, height - 2 * top, width - 2 * left
            )
        else:
            crop = tf.image.central_crop(image, fraction)
        kept = session.run(crop)
    rows, columns, _ = kept.shape
    # Each of the two margins may be rounded by a pixel.
    assert np.allclose([rows, columns], wanted, atol=2), f"kept {rows}x{columns}, not {wanted}"
    top, left = (height - rows) // 2, (width - columns) // 2
    np.testing.assert_array_equal(kept, pixels[top : top + rows, left : left + columns])


if __name__ == "__main__":
    check_crop()
