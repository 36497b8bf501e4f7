# tf: >=1.14
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()


@tf.function
def scaled(x, rate):
    return x * rate


tf.compat.v1.enable_eager_execution()
for step in range(40):
    scaled(tf.ones([4]), step / 40)  # retracing: `rate` is a Python float
