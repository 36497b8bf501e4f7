# tf: >=2.0,<2.22
import tensorflow as tf

x = tf.Variable([2.0, 0.0, 3.0])
with tf.GradientTape() as tape:
    products = tf.math.cumprod(x)  # known-bug: tf3862
print(tape.gradient(products, x))
