"""An rfft cannot be differentiated if fft_length is shorter than the signal.

The forward op crops the signal. The gradient has the cropped length, and is never padded back with
zeros for the samples that were left out.

Workaround: slice the signal to fft_length first.
"""

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)


def check_gradient(samples=6, fft_length=4, slice_first=False):
    with tf.Graph().as_default(), v1.Session() as session:
        signal = v1.placeholder(tf.float32, [samples])
        spectrum = v1.spectral.rfft(signal[:fft_length] if slice_first else signal, [fft_length])
        (gradient,) = tf.gradients(v1.real(spectrum)[0], signal)
        found = session.run(gradient, {signal: np.arange(samples)})
    # Bin 0 is the sum of the samples that the transform reads.
    np.testing.assert_allclose(found, 1.0 * (np.arange(samples) < fft_length), atol=1e-5)


if __name__ == "__main__":
    check_gradient()
