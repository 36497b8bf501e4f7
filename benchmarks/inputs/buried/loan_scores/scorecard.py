import numpy as np
from tensorflow import keras

RATIO_BANDS = [0.1, 0.3, 0.6, 1.0]
BAND_POINTS = [120, 90, 40, 0, -80]
HISTORY_POINTS = [6, -45]
BASE_SCORE = 520


def build():
    ratio = keras.Input((1,), name="debt_ratio")
    history = keras.Input((2,), name="history")
    band = keras.layers.Discretization(RATIO_BANDS)(ratio)
    band = keras.layers.CategoryEncoding(len(BAND_POINTS), output_mode="multi_hot")(band)
    points = keras.layers.Dense(1, name="points")
    score = points(keras.layers.Concatenate()([band, history]))
    kernel = np.array(BAND_POINTS + HISTORY_POINTS, "float32").reshape(-1, 1)
    points.set_weights([kernel, np.array([BASE_SCORE], "float32")])
    return keras.Model({"debt_ratio": ratio, "history": history}, score)
