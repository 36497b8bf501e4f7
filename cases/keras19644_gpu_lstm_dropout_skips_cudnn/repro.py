"""On a GPU, an LSTM with dropout silently stops using cuDNN in Keras 3.

Reported in April 2024, as a slowdown after the upgrade from Keras 2.15, which asked only that
recurrent_dropout be 0. The layer falls back to a loop of small ops. Pull request 19645 is the fix.

Workaround: drop the inputs in a layer of their own, such as SpatialDropout1D.
"""

import timeit
import unittest

import numpy as np
import tensorflow as tf


def lstm_pass(device, steps=1000, units=128, dropout=0.0, dropout_layer=False):
    """Workload: run an LSTM forwards as in training, in a graph."""
    lstm = tf.keras.layers.LSTM(units, dropout=dropout)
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
    if device == "gpu" and not dropout and "CudnnRNN" not in str(graph.as_graph_def()):
        raise unittest.SkipTest("even a plain LSTM does not use cuDNN here")
    return lambda: forwards(sequences).numpy()


if __name__ == "__main__":
    device = "gpu" if tf.config.experimental.list_physical_devices("GPU") else "cpu"
    for rate in (0.1, 0.0):
        seconds = min(timeit.repeat(lstm_pass(device, dropout=rate), number=1, repeat=5))
        print(f"dropout={rate}: {1000 * seconds:.2f} ms")
