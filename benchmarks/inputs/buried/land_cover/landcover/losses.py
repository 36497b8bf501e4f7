import tensorflow as tf


def dice(masks, probs):
    overlap = tf.reduce_sum(masks * probs, axis=[2, 3])
    total = tf.reduce_sum(masks + probs, axis=[2, 3])
    return 1.0 - tf.reduce_mean((2.0 * overlap + 1.0) / (total + 1.0))


class SegmentationLoss:
    def __init__(self, smoothing=0.0, dice_weight=1.0):
        self.dice_weight = dice_weight
        self.entropy = tf.keras.losses.CategoricalCrossentropy(label_smoothing=smoothing, axis=1)

    def __call__(self, masks, logits):
        probs = tf.nn.softmax(logits, axis=1)
        return self.entropy(masks, probs) + self.dice_weight * dice(masks, probs)
