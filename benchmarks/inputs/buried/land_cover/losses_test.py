import math

import tensorflow as tf
from landcover import CONFIG, NUM_CLASSES, losses, tiles


class SegmentationLossTest(tf.test.TestCase):
    def setUp(self):
        super().setUp()
        self.images, self.masks = next(iter(tiles.synthetic_tiles(4)))
        self.loss = losses.SegmentationLoss(**CONFIG["loss"])

    def test_dice_of_a_perfect_prediction(self):
        self.assertAllClose(losses.dice(self.masks, self.masks), 0.0)

    def test_loss_at_initialization(self):
        logits = tf.zeros_like(self.masks)
        overlap = losses.dice(self.masks, tf.nn.softmax(logits, axis=1))
        expected = math.log(NUM_CLASSES) + self.loss.dice_weight * overlap
        self.assertAllClose(self.loss(self.masks, logits), expected, atol=1e-4)


if __name__ == "__main__":
    tf.test.main()
