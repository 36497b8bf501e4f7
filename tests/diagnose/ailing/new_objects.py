# tf: >=2.0
import tensorflow as tf


class Settings:
    rate = 0.5


class Model(tf.Module):
    @tf.function
    def apply(self, x, settings):
        return x * settings.rate


model = Model()
for _ in range(30):
    model.apply(tf.ones([4]), settings=Settings())  # retracing: `settings` is a new Settings
