"""An optimizer that accumulates gradients takes another step than it would for one large batch.

Weight decay is applied at every call, also at those that only accumulate. Adam corrects its bias
by the number of calls, and not by the number of updates.

Workaround: add the gradients up yourself, and apply their mean once.
"""

import tensorflow as tf


def weight_after(gradients, name, **options):
    weight = tf.keras.Variable([1.0])
    optimizer = getattr(tf.keras.optimizers, name)(learning_rate=0.1, **options)
    for gradient in gradients:
        optimizer.apply([tf.constant([gradient])], [weight])
    return float(weight.numpy()[0])


def check_step(name="Adam", weight_decay=None, steps=3):
    options = {"name": name, "weight_decay": weight_decay}
    gradients = [step + 1.0 for step in range(steps)]
    found = weight_after(gradients, gradient_accumulation_steps=steps, **options)
    expected = weight_after([sum(gradients) / steps], **options)
    assert abs(found - expected) < 1e-5, f"accumulation leads to {found:.3f}, not {expected:.3f}"


if __name__ == "__main__":
    check_step()
