# tf: >=2.0
import tensorflow as tf


class Trainer:
    def __init__(self):
        self.history = []

    def run(self):
        for _ in range(300):
            noise = tf.ones([200, 200])
            output = tf.matmul(noise, noise)
            self.history.append(output)  # leak: The program holds
            tf.reduce_sum(output)


Trainer().run()
