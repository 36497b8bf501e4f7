import numpy as np
import tensorflow as tf


def read_sales(path):
    return np.loadtxt(path, dtype=np.float_, delimiter=",", skiprows=1)[:, 1]


def standardised(series):
    series = tf.cast(series, tf.float32)
    return (series - tf.reduce_mean(series)) / tf.math.reduce_std(series)


def windows(series, size):
    frames = tf.data.Dataset.from_tensor_slices(series).window(size + 1, 1, drop_remainder=True)
    rows = frames.flat_map(lambda frame: frame.batch(size + 1))
    return rows.map(lambda row: (row[:-1], row[-1:])).batch(8)
