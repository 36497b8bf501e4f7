# tf: >=2.2
import numpy as np
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.Input((64,)), tf.keras.layers.Dense(1024)])
print(model.predict(np.ones([20000, 64], "float32"), verbose=0).shape)
