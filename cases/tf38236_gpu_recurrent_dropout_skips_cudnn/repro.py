"""On a GPU, recurrent_dropout makes an LSTM many times slower, since it rules cuDNN out.

Reported on 2.0 and 2.1 with an RTX 2080: 17 minutes of training against 40 s, for 128 units and
1,000 steps. A maintainer explains in report 40944 that cuDNN has no such dropout, so the layer
falls back to a loop of small ops. Keras 2 logs a warning, and Keras 3 says nothing.

Workaround: drop the inputs instead. In Keras 3, use_cudnn=True turns the fall-back into an error.
"""

import timeit
import unittest

import numpy as np
import tensorflow as tf


def lstm_pass(device, steps=1000, units=128, recurrent_dropout=0.0, dropout_layer=False):
    """Workload: run an LSTM forwards as in training, in a graph."""
    lstm = tf.keras.layers.LSTM(units, recurrent_dropout=recurrent_dropout)
    dropping = tf.keras.layers.SpatialDropout1D(0.1)
    sequences = tf.ones([10, steps, 64])
    lstm.build(sequences.shape)
    # With only a bias, what is dropped does not matter, and every variant has the same answer.
    kernel, recurrent_kernel, bias = lstm.get_weights()
    lstm.set_weights([0 * kernel, 0 * recurrent_kernel, np.full_like(bias, 0.5)])

    @tf.function(autograph=False)
    def forwards(inputs):
        return lstm(dropping(inputs, training=True) if dropout_layer else inputs, training=True)

    graph = forwards.get_concrete_function(sequences).graph
    if device == "gpu" and not recurrent_dropout and "CudnnRNN" not in str(graph.as_graph_def()):
        raise unittest.SkipTest("even a plain LSTM does not use cuDNN here")
    return lambda: forwards(sequences).numpy()


if __name__ == "__main__":
    device = "gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu"
    for rate in (0.1, 0.0):
        seconds = min(timeit.repeat(lstm_pass(device, recurrent_dropout=rate), number=1, repeat=5))
        print(f"recurrent_dropout={rate}: {1000 * seconds:.2f} ms")
