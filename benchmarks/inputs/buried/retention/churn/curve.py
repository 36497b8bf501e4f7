import tensorflow as tf


class RetentionCurve(tf.Module):
    def __init__(self, months, start=0.95):
        super().__init__()
        self.rates = tf.Variable(tf.fill([months], start))

    def loss(self, observed, rates):
        return tf.reduce_sum(tf.square(tf.math.cumprod(rates) - observed))

    @tf.function
    def gradient(self, observed):
        with tf.GradientTape() as tape:
            loss = self.loss(observed, self.rates)
        return loss, tape.gradient(loss, self.rates)

    def apply(self, update):
        self.rates.assign(tf.clip_by_value(self.rates - update, 0.0, 1.0))
