# tf: >=2.0
import tempfile
import threading

import tensorflow as tf


class Scorer(tf.Module):
    def __init__(self):
        self.weights = tf.Variable(tf.ones([64, 64]))

    @tf.function(input_signature=[tf.TensorSpec([None, 64])])
    def __call__(self, x):
        return tf.nn.relu(tf.matmul(x, self.weights))


def serve():
    for rows in range(1, 100):
        loaded(tf.ones([rows, 64]))


with tempfile.TemporaryDirectory() as folder:
    tf.saved_model.save(Scorer(), folder)
    loaded = tf.saved_model.load(folder)
for _ in range(12):
    threads = [threading.Thread(target=serve) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
