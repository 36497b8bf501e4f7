import numpy as np
import tensorflow as tf


def beeps(seconds, rate, seed):
    """Noise, with a tone that is on for every other second."""
    t = np.arange(int(seconds * rate)) / rate
    noise = np.random.default_rng(seed).normal(0, 0.05, t.shape)
    return (noise + np.sin(2 * np.pi * 220 * t) * (t.astype(int) % 2)).astype("float32")


def log_spectrogram(wave, frame, hop):
    power = tf.abs(tf.signal.stft(wave, frame, hop)) ** 2
    return tf.math.log(power + 1e-6).numpy()
