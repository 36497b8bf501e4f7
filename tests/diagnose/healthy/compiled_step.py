# tf: >=2.5
import tensorflow as tf

weights = tf.Variable(tf.zeros([32, 10]))


@tf.function(jit_compile=True)
def step(x, labels, count):
    with tf.GradientTape() as tape:
        logits = tf.matmul(x, weights)
        logits -= tf.reduce_max(logits, axis=1, keepdims=True)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    weights.assign_sub(tape.gradient(loss, weights) / tf.cast(count + 10, tf.float32))


for count in range(2000):
    size = 64 if count % 10 else 17
    step(tf.ones([size, 32]), tf.range(size) % 10, tf.constant(count))
