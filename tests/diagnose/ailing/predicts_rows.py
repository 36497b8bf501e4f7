# tf: >=2.1
import numpy as np
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(2)])
for row in np.ones([25, 4]):
    model.predict(row[None], verbose=0)  # slow-call: predict
