# tf: >=2.0
import numpy as np
import tensorflow as tf

values = np.random.rand(30000).tolist()
parts = [tf.convert_to_tensor(value) for value in values]  # slow-call: one at a time
print(len(parts))
