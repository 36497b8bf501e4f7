# tf: >=2.0
import tensorflow as tf

values = tf.ones([3000]) / 3
print(sum(float(value) for value in values))  # slow-call: element by element
