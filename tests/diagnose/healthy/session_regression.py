# tf: >=1.0
import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()

x, y = v1.placeholder(tf.float32, [None, 20]), v1.placeholder(tf.float32, [None, 1])
weights = v1.Variable(tf.zeros([20, 1]))
loss = tf.reduce_mean(tf.square(tf.matmul(x, weights) - y))
train = v1.train.AdamOptimizer(0.01).minimize(loss)
losses = []
with v1.Session() as session:
    session.run(v1.global_variables_initializer())
    for _ in range(3000):
        batch = np.random.rand(64, 20)
        losses.append(session.run([train, loss], {x: batch, y: batch[:, :1]})[1])
print(losses[-1])
