# tf: >=2.0
import tensorflow as tf

double = tf.function(lambda x: x + x)
for name in [
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "float16",
    "float32",
    "float64",
    "complex64",
]:
    double(tf.ones([2], name))  # retracing: `x` has a new dtype
