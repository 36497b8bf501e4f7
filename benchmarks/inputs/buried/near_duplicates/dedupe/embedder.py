import tensorflow as tf
from tensorflow.keras import layers


class Bottleneck(layers.Layer):
    def __init__(self, width, cardinality):
        super().__init__()
        self.mix = layers.Conv2D(width, 3, padding="same", groups=cardinality, activation="relu")
        self.project = layers.Conv2D(width, 1)

    def call(self, x):
        return tf.nn.relu(x + self.project(self.mix(x)))


class Embedder(tf.keras.Model):
    def __init__(self, options):
        super().__init__()
        self.stem = layers.Conv2D(options.width, 3, strides=2)
        self.blocks = [
            Bottleneck(options.width, options.cardinality) for _ in range(options.blocks)
        ]

    def call(self, images):
        x = self.stem(images - 0.5)
        for block in self.blocks:
            x = block(x)
        return tf.math.l2_normalize(tf.reshape(x, [tf.shape(x)[0], -1]), axis=1)
