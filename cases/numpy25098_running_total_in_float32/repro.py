"""With NumPy 2, total += loss.numpy() adds in the tensor's precision, and no longer in float64.

A scalar tensor gives a NumPy scalar. NumPy 1 made a float64 of its sum with a Python float, while
NumPy 2 keeps the narrower type. A running total thus loses small terms, overflows early in
float16, and is refused by json.dumps. TensorFlow 2.18 is the first release to allow NumPy 2.

Workaround: add float(loss) instead.
"""

import tensorflow as tf


def check_total(dtype="float32", losses=(2**24, 1, 1), convert=False):
    total = 0.0
    for loss in tf.constant(losses, dtype):
        total += float(loss) if convert else loss.numpy()
    assert float(total) == sum(losses), f"the {type(total).__name__} total is {float(total)}"


if __name__ == "__main__":
    check_total()
