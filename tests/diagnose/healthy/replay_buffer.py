# tf: >=2.0
import collections

import tensorflow as tf

memory = collections.deque(maxlen=300)
weights = tf.ones([128, 128]) / 128
act = tf.function(lambda state: tf.tanh(tf.matmul(state, weights)))
state = tf.ones([128, 128])
for _ in range(2000):
    state = act(state)
    memory.append(state.numpy())
